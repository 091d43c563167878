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
  file <- as_alignment(data, !is.null(object$entries[["alphabet"]]))
  if (!is.null(file)) {
    return(file)
  }
  if (!is.null(data)) {
    data <- as_fitted(object, with_censoring(as_frame(data), object$censoring))
  }
  with_designs(data %||% object$data, object$predictors)
}

kind_of <- function(x) {
  if (is.factor(x) || is.character(x)) "factor" else if (is.numeric(x)) "numeric" else class(x)[1]
}

# New rows must have the covariates' classes. Their words become the fit's own levels.
as_fitted <- function(object, data) {
  formulas <- lapply(object$predictors, `[[`, "model_terms")
  given <- c(entry(object$entries, "given"), unlist(lapply(formulas, all.vars)))
  for (name in Reduce(intersect, list(given, names(data), names(object$data)))) {
    own <- data[[name]]
    old <- object$data[[name]]
    if (anyNA(levels(old))) {
      data[[name]] <- addNA(own, ifany = TRUE)
    } else if (all(is.na(own))) {
      data[[name]] <- old[rep(NA_integer_, nrow(data))]
    } else if (kind_of(own) != kind_of(old) && !all(own %in% c(levels(old), NA))) {
      fail(
        "column '", name, "' was fitted as ", kind_of(old), ", but in newdata it is ", kind_of(own),
        kind = "input"
      )
    } else if (is.factor(old)) {
      words <- as.character(as_categories(own, name, "keep"))
      fold <- if (identical(object$entries[["letter_case"]], "keep")) identity else tolower
      known <- levels(old)[match(fold(words), fold(levels(old)))]
      words[!is.na(known)] <- known[!is.na(known)]
      data[[name]] <- factor(words, union(levels(old), words), ordered = is.ordered(old))
    }
  }
  data
}

# One value for each row, or a matrix if there are several.
by_row <- function(values, rows, names = NULL) {
  if (inherits(rows, "nce_file")) {
    return(c(values))
  }
  values <- matrix(values, nrow(rows), dimnames = list(row.names(rows), names))
  if (ncol(values) == 1) stats::setNames(c(values), row.names(rows)) else values
}

# A categorical response has probabilities in the place of a mean.
response_entry <- function(found, interval) {
  if (!"probabilities" %in% names(found)) {
    return("mean")
  }
  if (interval != "none") {
    fail("a categorical response has probabilities, and no interval")
  }
  "probabilities"
}

response_names <- function(object, found) {
  if ("probabilities" %in% names(found)) entry(found, "categories") else responses_of(object)
}

# nolint start: object_name_linter. These names are those of predict.lm and of broom.
predict.nce_fit <- function(object, newdata = NULL, type = NULL, interval = "none", se.fit = FALSE,
                            level = NULL, ...) {
  refuse_others(...)
  entries <- c(
    response = "mean", link = NA, log_density = "log_density", residuals = "residuals",
    posterior = "posterior", cluster = "cluster", sources = "sources"
  )
  type <- type %||% if (is_regression(object)) "response" else "log_density"
  type <- match.arg(type, names(entries))
  interval <- match.arg(interval, c("none", "prediction", "confidence"))
  if (!is.null(level) && !isTRUE(level > 0 && level < 1)) {
    fail("level must lie between 0 and 1")
  }
  object$entries[["level"]] <- level %||% object$entries[["level"]]
  rows <- rows_for(object, newdata)
  if (type == "link" || se.fit || interval == "confidence") {
    return(with_errors(object, rows, type, interval, se.fit))
  }
  found <- run_on(object, "predict", data = as_table(rows))
  entries[["response"]] <- response_entry(found, interval)
  values <- entry(found, entries[[type]])
  if (is.null(values)) {
    kinds <- names(entries)[entries %in% names(found)]
    fail("with these columns the fit gives only: ", toString(kinds))
  }
  if (interval == "prediction" && type == "response") {
    names <- c(outer(if (length(responses_of(object)) > 1) responses_of(object) else "",
                     c("fit", "lwr", "upr"), paste))
    return(by_row(cbind(values, entry(found, "lower"), entry(found, "upper")), rows, trimws(names)))
  }
  names <- if (type %in% c("response", "residuals")) response_names(object, found)
  by_row(if (type == "cluster") values + 1 else values, rows, names)
}

augment.nce_fit <- function(x, data = NULL, newdata = NULL, type.predict = NULL, se_fit = FALSE,
                            ...) {
  check_independent(x, "the fitted values of augment()")
  rows <- as_frame(newdata %||% data %||% fitted_rows(x))
  found <- predict(x, rows, type.predict, se.fit = se_fit)
  rows$.fitted <- unname(if (se_fit) found$fit else found)
  rows$.se.fit <- if (se_fit) unname(found$se.fit)
  if (is_regression(x) && all(responses_of(x) %in% names(rows))) {
    rows$.resid <- unname(residuals(x, rows))
  }
  rows
}
# nolint end

fitted.nce_fit <- function(object, ...) {
  check_independent(object, "fitted values")
  predict(object)
}

residuals.nce_fit <- function(object, newdata = NULL, type = "quantile", ...) {
  refuse_others(...)
  check_independent(object, "residuals")
  if (!is_regression(object)) {
    fail("only a regression has residuals; predict() gives each row's log density")
  }
  if (is.character(newdata)) { # the type, in the place that it has for glm
    return(residuals(object, type = newdata))
  }
  type <- match.arg(type, c("quantile", "response", "pearson", "deviance"))
  if (type == "quantile") {
    return(predict(object, newdata, "residuals"))
  }
  rows <- rows_for(object, newdata)
  found <- run_on(object, "predict", data = as_table(rows))
  gaps <- response_values(object, rows) - entry(found, "mean")
  weights <- if (is.null(newdata)) weights_of(object, rows) else 1
  values <- switch(type,
    response = gaps,
    pearson = gaps * sqrt(weights / entry(found, "variance")),
    deviance = sign(gaps) * sqrt(row_deviances(object, rows))
  )
  by_row(values, rows, responses_of(object))
}

# As numbers, where the second of two words is 1.
response_values <- function(object, rows) {
  names <- responses_of(object)
  if (!all(names %in% names(rows)) || isTRUE(object$entries[["censored_rows"]] > 0)) {
    fail("these residuals need every response; a censored one has only the type \"quantile\"")
  }
  ones <- entry(object$entries, "levels")[2 * seq_along(names)]
  vapply(seq_along(names), function(j) {
    y <- rows[[names[j]]]
    as.numeric(if (is.numeric(y)) y else tolower(trimws(y)) == tolower(ones[j] %||% "TRUE"))
  }, numeric(nrow(rows)))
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
    typed <- utils::type.convert(words[[j]], as.is = TRUE)
    same <- identical(as.character(typed), words[[j]])
    like <- object$data[[names[j]]] %||% if (same) typed else ""
    frame[[j]] <- if (is.factor(like)) {
      factor(own, levels(like), ordered = is.ordered(like))
    } else {
      as.vector(own, mode(like))
    }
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

nce_impute <- function(fit, newdata = NULL) {
  if (!inherits(fit, "nce_fit")) {
    fail("fit must come from nce() or read_nce()")
  }
  if (inherits(fit, "nce_points")) {
    fail("a pattern of points has no gaps to fill")
  }
  rows <- (if (inherits(fit, "nce_lattice")) lattice_rows else rows_for)(fit, newdata)
  filled <- drawn_frame(fit, run_on(fit, "impute", data = as_table(rows)))
  if (!is.data.frame(rows) || !all(names(filled) %in% names(rows))) {
    return(filled)
  }
  for (name in names(filled)) {
    gaps <- is.na(rows[[name]])
    values <- filled[[name]][gaps]
    rows[[name]][gaps] <- if (is.factor(values)) as.character(values) else values
  }
  rows
}
