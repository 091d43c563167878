# Model files and plots.

write_nce <- function(object, file) {
  if (!inherits(object, c("nce_fit", "nce_clusters"))) {
    fail("object must come from nce(), nce_points() or nce_cluster()")
  }
  made <- unlist(lapply(object$predictors, function(predictor) predictor$design$names))
  if (length(made <- setdiff(made, c(names(object$data), names(object$covariates))))) {
    text <- paste("to predict, the file needs columns that R made:", toString(made))
    warning(warningCondition(text, class = "nce_warning"))
  }
  run("write", fit = object$entries, format = "model", path = path.expand(check_word(file)))
  invisible(object)
}

read_nce <- function(file, logp = NULL, params = NULL) {
  entries <- run("read", path = path.expand(check_word(file)), quiet = TRUE)
  if (identical(entries[["task"]], "cluster")) {
    return(as_clusters(entries))
  }
  if (!isTRUE(entries[["task"]] %in% names(fit_classes)) || is.null(entries[["estimates"]])) {
    fail(file, " is no model of a density or of clusters", kind = "input")
  }
  bound <- NULL
  if (is.function(logp)) {
    names <- entry(entries, "parameters")
    params <- as.list(params %||% sapply(names, nchar))
    if (!identical(names(unlist(params)), names)) {
      fail("params must be those of the fit, in its order: ", toString(names))
    }
    bound <- as_callback(logp, params, entries)
  }
  as_fit(list(entries = entries, bound = bound))
}

show_picture <- function(path) {
  bytes <- run("picture", path = path)$values
  colours <- grDevices::rgb(t(matrix(bytes, 3)), maxColorValue = 255)
  picture <- grDevices::as.raster(t(matrix(colours, ncol = ncol(bytes))))
  before <- graphics::par(mar = rep(0, 4))
  on.exit(graphics::par(before))
  plot(picture)
}

draw <- function(object, file, ...) {
  path <- path.expand(check_word(file) %||% tempfile(fileext = ".png"))
  format <- tolower(sub(".*[.]", "", path))
  if (!format %in% c("png", "svg", if (inherits(object, "nce_clusters")) "html")) {
    fail("the file of a plot must end in .png or .svg, or for clusters in .html")
  }
  run_on(object, "write", format = format, path = path, ...)
  if (is.null(file)) {
    on.exit(unlink(path))
    show_picture(path)
  }
  invisible(object)
}

plot.nce_fit <- function(x, newdata = NULL, file = NULL, ...) {
  data <- as_table(rows_for(x, newdata))
  draw(x, file, data = data, prediction = run_on(x, "predict", data = data, quiet = TRUE))
}

plot.nce_clusters <- function(x, newdata = NULL, file = NULL, k = NULL, texts = NULL, ...) {
  rows <- own_rows(x, newdata, k, texts, map = TRUE)
  if (is.null(rows$map)) {
    message("This is the principal plane. For the map, give the rows as newdata.")
  }
  draw(x, file, prediction = rows$prediction)
}
