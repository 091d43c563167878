# What a fit says of rows, and the rows that it draws.

responses_of <- function(object) {
  setdiff(entry(object$entries, "columns"), entry(object$entries, "given"))
}

is_regression <- function(object) {
  length(object$entries[["given"]]) > 0 || !is.null(object$entries[["linear"]])
}

rows_for <- function(object, data) {
  if (is.null(data) && is.null(object$data)) {
    fail("a model file does not hold its rows: give them as newdata")
  }
  with_designs(as_frame(data %||% object$data), object$predictors)
}

# One value for each row, or a matrix if there are several.
by_row <- function(values, rows, names = NULL) {
  values <- matrix(values, nrow(rows), dimnames = list(row.names(rows), names))
  if (ncol(values) == 1) stats::setNames(c(values), row.names(rows)) else values
}

predict.nce_fit <- function(object, newdata = NULL, type = NULL, interval = "none", ...) {
  refuse_others(...)
  entries <- c(
    response = "mean", log_density = "log_density", residuals = "residuals",
    posterior = "posterior", cluster = "cluster", sources = "sources"
  )
  type <- type %||% if (is_regression(object)) "response" else "log_density"
  type <- match.arg(type, names(entries))
  rows <- rows_for(object, newdata)
  found <- run_on(object, "predict", data = as_table(rows))
  values <- entry(found, entries[[type]])
  if (is.null(values)) {
    kinds <- names(entries)[entries %in% names(found)]
    fail("with these columns the fit gives only: ", toString(kinds))
  }
  if (match.arg(interval, c("none", "prediction")) == "prediction" && type == "response") {
    names <- c(outer(if (length(responses_of(object)) > 1) responses_of(object) else "",
                     c("fit", "lwr", "upr"), paste))
    return(by_row(cbind(values, entry(found, "lower"), entry(found, "upper")), rows, trimws(names)))
  }
  names <- if (type %in% c("response", "residuals")) responses_of(object)
  by_row(if (type == "cluster") values + 1 else values, rows, names)
}

fitted.nce_fit <- function(object, ...) predict(object)

residuals.nce_fit <- function(object, newdata = NULL, ...) {
  refuse_others(...)
  if (!is_regression(object)) {
    fail("only a regression has residuals; predict() gives each row's log density")
  }
  predict(object, newdata, "residuals")
}

# Drawn numbers as the words that they stand for, and in the type of the column that was fitted.
drawn_frame <- function(object, drawn) {
  names <- entry(drawn, "columns")
  frame <- as.data.frame(matrix(entry(drawn, "values"), ncol = length(names)))
  counts <- entry(drawn, "category_counts")
  words <- if (length(counts)) {
    split(entry(drawn, "categories"), factor(rep(seq_along(counts), counts), seq_along(counts)))
  } else {
    pairs <- entry(object$entries, "levels") %||% character(2 * length(names))
    split(pairs, (seq_along(pairs) + 1) %/% 2)
  }
  for (j in which(vapply(words[seq_along(names)], function(w) any(nzchar(w)), NA))) {
    own <- words[[j]][frame[[j]] + 1]
    like <- object$data[[names[j]]] %||% utils::type.convert(words[[j]], as.is = TRUE)
    frame[[j]] <- if (is.factor(like)) factor(own, levels(like)) else as.vector(own, mode(like))
  }
  stats::setNames(frame, names)
}

simulate.nce_fit <- function(object, nsim = 1, seed = NULL, newdata = NULL, n = NULL, ...) {
  refuse_others(...)
  seed <- choose_seed(seed)
  check_number(nsim)
  if (is_regression(object)) {
    rows <- rows_for(object, newdata)
    n <- nrow(rows)
    given <- as_table(rows[rep(seq_len(n), nsim), , drop = FALSE])
    drawn <- run_on(object, "sample", data = given, seed = seed)
  } else {
    n <- check_number(n) %||% round(nobs(object))
    drawn <- run_on(object, "sample", n = n * nsim, seed = seed)
  }
  drawn <- drawn_frame(object, drawn)
  sets <- data.frame(row.names = seq_len(n))
  for (i in seq_len(nsim)) {
    set <- drawn[(i - 1) * n + seq_len(n), ]
    sets[[paste0("sim_", i)]] <- if (is.data.frame(set)) `row.names<-`(set, NULL) else set
  }
  structure(sets, seed = seed)
}
