folder <- file.path(R_PACKAGE_DIR, "libs") # nolint: object_usage_linter.
dir.create(folder, recursive = TRUE, showWarnings = FALSE)
stopifnot(file.copy(Sys.glob(c("*.so", "*.so.*", "symbols.rds")), folder, overwrite = TRUE))
