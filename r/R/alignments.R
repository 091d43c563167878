# Alignments, which the library reads from their files, and the mutants of their first sequence.

# One string is the path of an alignment, if `aligned`.
as_alignment <- function(data, aligned) {
  if (aligned && is.character(data) && length(data) == 1 && !is.na(data)) {
    structure(list(path = path.expand(data)), class = "nce_file")
  }
}

nce_mutants <- function(fit, mutants = NULL, file = NULL) {
  if (!inherits(fit, "nce_fit")) {
    fail("fit must come from nce() or read_nce()")
  }
  if (!is.null(file)) {
    if (!is.null(mutants)) {
      fail("give mutants or a file, and not both")
    }
    listed <- run("read_mutants", path = path.expand(check_word(file)))
    mutants <- as.character(entry(listed, "mutants"))
  }
  if (is.data.frame(mutants)) {
    mutants <- mutants[["mutant"]] %||% fail("the frame has no column 'mutant'", kind = "input")
  }
  if (identical(mutants, "all")) {
    mutants <- NULL
  }
  if (!is.null(mutants)) {
    mutants <- replace(as.character(mutants), is.na(mutants), "")
  }
  found <- run("mutants", fit = fit$entries, mutants = mutants, name = file %||% "the list")
  data.frame(
    mutant = entry(found, "mutants"), log_density_change = entry(found, "log_density_change")
  )
}
