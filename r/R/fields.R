# The fits of one dependent observation: a lattice, or a pattern of points.

fit_classes <- list(
  fit = "nce_fit",
  lattice = c("nce_lattice", "nce_field", "nce_fit"),
  points = c("nce_points", "nce_field", "nce_fit")
)

as_fit <- function(parts) structure(parts, class = fit_classes[[parts$entries[["task"]]]])

check_independent <- function(object, what) {
  if (inherits(object, "nce_field")) {
    fail(what, " need independent rows, and these depend on their neighbours")
  }
}

frozen_pair <- function(pair) {
  if (!inherits(pair, "formula")) {
    return(check_word(pair))
  }
  if (length(pair) != 2) {
    fail("pair has nothing on its left, as in ~ J * y * other(y)")
  }
  frozen(pair[[2]], environment(pair))
}

pair_text <- function(pair, known) {
  if (inherits(pair, "formula")) expression_text(pair[[2]], known, environment(pair)) else pair
}

print.nce_lattice <- function(x, digits = 4, ...) {
  print_estimates(x, paste(x$entries[["logp"]], "and", x$entries[["pair"]]), "cells", digits)
}

plot.nce_field <- function(x, file = NULL, ...) {
  refuse_others(...)
  if (is.null(x$entries[["data_map"]])) {
    fail("this fit does not hold its map, as one from a model file never does: fit again")
  }
  draw(x, file)
}

# A likelihood that conditions on a margin is that of the points within it.
check_comparable <- function(fits) {
  same <- function(name) length(unique(lapply(fits, function(fit) fit$entries[[name]]))) == 1
  if (!same("task") || !same("window")) {
    fail("the fits are not of the same lattice, or of the same window", kind = "input")
  }
  if (!same("margin")) {
    widest <- max(vapply(fits, function(fit) fit$entries[["margin"]], 0))
    fail(
      "the fits condition on different margins, so their likelihoods do not compare. Give each ",
      "the widest, as in update(fit, edge = ", number_text(widest), ")",
      kind = "input"
    )
  }
}

check_fields <- function(fits) {
  if (all(vapply(fits, inherits, NA, "nce_field"))) check_comparable(fits)
}

check_likelihood <- function(fit) {
  if (is.na(logLik(fit)) || fit$entries[["converged"]] != 1) {
    fail(
      "a likelihood ratio needs fits that converged, with neither method = \"pl\" nor ",
      "likelihood = FALSE. anova() of one fit gives Wald's tests"
    )
  }
}

# For the heading of a table of likelihood ratios.
noise_remark <- function(fits) {
  errors <- unlist(lapply(fits, function(fit) entry(fit$entries, "log_likelihood_se")))
  if (inherits(fits[[1]], "nce_field") && any(errors > 0, na.rm = TRUE)) {
    sprintf("The log-likelihoods' Monte Carlo errors are up to %.2g\n", max(errors, na.rm = TRUE))
  }
}

# nolint start: object_name_linter. These are the names of stats.
AIC.nce_field <- function(object, ..., k = 2) {
  check_fields(list(object, ...))
  NextMethod()
}

BIC.nce_field <- function(object, ...) {
  check_fields(list(object, ...))
  NextMethod()
}
# nolint end

# There is no saturated model to set it against.
deviance.nce_field <- function(object, ...) -2 * c(logLik(object))

lattice_rows <- function(object, newdata) {
  is_unnamed <- !is.matrix(newdata) || !all(c("row", "col") %in% colnames(newdata))
  is_grid <- identical(object$entries[["neighbours"]], "row,col") && is_unnamed
  rows_for(object, (if (is_grid) cells_of(newdata, responses_of(object))) %||% newdata)
}

predict.nce_lattice <- function(object, newdata = NULL, type = "response", ...) {
  refuse_others(...)
  if (!identical(type, "response")) {
    fail("a lattice has only the type \"response\": each missing cell's mean")
  }
  rows <- lattice_rows(object, newdata)
  found <- run_on(object, "predict", data = as_table(rows))
  by_row(entry(found, response_entry(found, "none")), rows, response_names(object, found))
}

# Between the seeds of two lattices, so that the calls with nearby seeds share none.
seed_step <- 1000003

simulate.nce_lattice <- function(object, nsim = 1, seed = NULL, newdata = NULL, ...) {
  refuse_others(...)
  seed <- choose_seed(seed)
  rows <- lattice_rows(object, newdata)
  table <- as_table(rows)
  sets <- data.frame(row.names = row.names(rows))
  for (i in seq_len(check_number(nsim))) {
    drawn <- run_on(object, "sample", data = table, seed = seed + (i - 1) * seed_step)
    sets[[paste0("sim_", i)]] <- drawn_frame(object, drawn)[, responses_of(object)]
  }
  structure(sets, seed = seed)
}
