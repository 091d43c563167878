# A fit's estimates, their uncertainty, and its criteria.

by_parameter <- function(object, name) {
  names <- entry(object$entries, "parameters")
  k <- object$entries[["k"]]
  if (k > 1) {
    names <- paste0(rep(seq_len(k) - 1, each = length(names)), ":", names)
  }
  values <- c(object$entries[[name]] %||% rep(NA_real_, length(names)))
  stats::setNames(replace(values, is.nan(values), NA), names)
}

# Those of each estimate. An older model file has only its groups.
error_df <- function(object) {
  entries <- object$entries
  df <- c(entries[["parameter_df"]] %||% entries[["error_df"]] %||% (entries[["groups"]] - 1)[1])
  replace(df, is.na(df), Inf)
}

coef.nce_fit <- function(object, ...) by_parameter(object, "estimates")

# Under a graph's ridge, intervals and tests rest on the estimates without it.
unshrunk <- function(object) {
  by_parameter(object, if (is.null(object$entries[["unshrunk"]])) "estimates" else "unshrunk")
}

vcov.nce_fit <- function(object, ...) {
  covariance <- entry(object$entries, "covariance")
  if (is.null(covariance) && inherits(object, "nce_field") && object$entries[["method"]] == "pl") {
    fail("method = \"pl\" gives no covariance, which would ignore the dependence")
  }
  if (is.null(covariance)) {
    fail("the fit has no covariance matrix. That of over 500 estimates needs covariance = TRUE")
  }
  names <- names(coef(object))
  matrix(covariance, length(names), dimnames = list(names, names))
}

confint.nce_fit <- function(object, parm = TRUE, level = 0.95, ...) {
  if (!isTRUE(level > 0 && level < 1)) {
    fail("level must lie between 0 and 1")
  }
  reach <- stats::qt((1 + level) / 2, error_df(object)) * by_parameter(object, "standard_errors")
  ends <- cbind(unshrunk(object) - reach, unshrunk(object) + reach)
  colnames(ends) <- paste(format(50 + c(-50, 50) * level, trim = TRUE, digits = 3), "%")
  ends[parm, , drop = FALSE]
}

nobs.nce_fit <- function(object, ...) object$entries[["rows"]]

logLik.nce_fit <- function(object, ...) {
  structure(
    entry(object$entries, "log_likelihood") %||% NA_real_,
    df = object$entries[["free_parameters"]], nobs = nobs(object), class = "logLik"
  )
}

print.nce_fit <- function(x, digits = 4, ...) {
  print_estimates(x, x$entries[["logp"]] %||% x$entries[["model"]], "rows", digits)
}

print_estimates <- function(x, model, units, digits) {
  estimates <- coef(x)
  cat("nce fit of ", model, " to ", nobs(x), " ", units, "\n\n", sep = "")
  print(utils::head(estimates, 50), digits = digits)
  if (length(estimates) > 50) {
    cat("and", length(estimates) - 50, "more, which coef() gives\n")
  }
  cat("\nLog-likelihood: ", format(c(logLik(x)), digits = digits + 3), "\n", sep = "")
  invisible(x)
}

summary.nce_fit <- function(object, ...) {
  path <- tempfile()
  on.exit(unlink(path))
  run_on(object, "write", format = "summary", path = path)
  se <- by_parameter(object, "standard_errors")
  coefficients <- cbind(coef(object), se, unshrunk(object) / se, by_parameter(object, "p_values"))
  test <- if (any(is.finite(error_df(object)))) "t" else "z"
  colnames(coefficients) <- c("Estimate", "Std. Error", sprintf(c("%s value", "Pr(>|%s|)"), test))
  text <- readLines(path, encoding = "UTF-8")
  structure(list(coefficients = coefficients, text = text), class = "summary.nce_fit")
}

print.summary.nce_fit <- function(x, ...) {
  writeLines(x$text)
  invisible(x)
}

as_anova <- function(table, heading) {
  structure(table, heading = heading, class = c("anova", "data.frame"))
}

# Questions call the parameters p1, p2 and so on, since a name may hold any marks.
renamed <- function(object) {
  object$entries[["parameters"]][] <- paste0("p", seq_along(object$entries[["parameters"]]))
  object
}

wald_table <- function(object) {
  if (!is.null(object$entries[["edges"]])) {
    fail("nce_edges() gives the test of each edge of a graph")
  }
  names <- terms <- names(coef(object))
  for (predictor in object$predictors) {
    own <- startsWith(names, paste0(predictor$name, "["))
    if (sum(own) == length(predictor$terms)) {
      terms[own] <- sprintf("%s[%s]", predictor$name, predictor$terms)
    }
  }
  free <- which(by_parameter(object, "standard_errors") > 0)
  equations <- sprintf("`%s`=0", names(coef(renamed(object)))[free])
  equations <- split(equations, factor(terms[free], unique(terms[free])))
  tests <- listed(vapply(equations, listed, "", USE.NAMES = FALSE), ";")
  found <- entry(run_on(renamed(object), "ask", test = tests), "test_values")
  table <- data.frame(found[, 1:3, drop = FALSE], row.names = names(equations))
  names(table) <- c("Df", "Wald", "Pr(>Chisq)")
  as_anova(table, "Wald tests that each term is zero, given the others\n")
}

# Two fits' log-likelihoods must also be exact enough to be subtracted.
check_ratio <- function(fit) {
  if (inherits(fit, "nce_field")) {
    return(check_likelihood(fit))
  }
  if (!isTRUE(fit$entries[["has_likelihood_ratio"]] == 1) ||
        isTRUE(fit$entries[["log_likelihood_se"]] > 0.05)) {
    fail(
      "a likelihood ratio needs fits that converged, with method = \"mle\", and no mixture, ",
      "penalty, groups or sampling weights. anova() of one fit gives Wald's tests"
    )
  }
}

# With a spread to estimate, it is the F test of a linear model, as in the library.
ratio_p <- function(ratio, df, larger) {
  left <- entry(larger$entries, "residual_df") %||% NA
  if (is.na(df) || df == 0 || ratio < -1e-6) {
    return(NA_real_)
  }
  if (is.na(left)) {
    return(stats::pchisq(ratio, df, lower.tail = FALSE))
  }
  stats::pf(expm1(ratio / nobs(larger)) * left / df, df, left, lower.tail = FALSE)
}

anova.nce_fit <- function(object, ..., test = "Chisq") {
  fits <- list(object, ...)
  if (!all(vapply(fits, inherits, NA, "nce_fit")) || !test %in% c("Chisq", "LRT")) {
    fail("anova() takes only fits of nce(), and makes only chi-squared tests")
  }
  if (length(fits) == 1) {
    return(wald_table(object))
  }
  lapply(fits, check_ratio)
  check_fields(fits)
  rows_of <- function(fit) list(nobs(fit), responses_of(fit), fit$entries[["censored_rows"]])
  if (length(unique(lapply(fits, rows_of))) > 1) {
    fail("the fits are not of the same responses and rows", kind = "input")
  }
  likelihoods <- lapply(fits, logLik)
  size <- vapply(likelihoods, attr, 0, "df")
  df <- c(NA, diff(size))
  ratio <- c(NA, 2 * diff(unlist(likelihoods))) * sign(df)
  p <- mapply(ratio_p, ratio, abs(df), fits[seq_along(fits) - (df < 0) %in% TRUE])
  table <- data.frame(size, unlist(likelihoods), df, ratio, p)
  names(table) <- c("Parameters", "logLik", "Df", "Chisq", "Pr(>Chisq)")
  as_anova(table, c("Likelihood ratio tests of nested models\n", noise_remark(fits)))
}

# The fit of the same rows, without one term of its first linear predictor.
without_term <- function(object, term) {
  linear <- lapply(object$predictors, `[[`, "formula")
  linear[[1]] <- stats::update(linear[[1]], paste("~ . -", term))
  changes <- list(linear = linear, check = FALSE)
  if (!inherits(object, "nce_points")) {
    changes$data <- if (inherits(object, "nce_lattice")) object$data else fitted_rows(object)
  }
  kept <- setdiff(names(object$arguments), c(names(changes), "derive", "test"))
  refit <- if (inherits(object, "nce_points")) nce_points else nce
  do.call(refit, c(object$arguments[kept], changes))
}

drop1.nce_fit <- function(object, scope, test = "none", k = 2, ...) {
  terms <- predictor_named(object)$model_terms
  scope <- if (missing(scope)) stats::drop.scope(terms) else scope
  scope <- if (is.character(scope)) scope else labels(stats::terms(stats::update(terms, scope)))
  if (!all(scope %in% labels(terms))) {
    fail("scope is not a subset of the terms")
  }
  check_ratio(object)
  fits <- c(list(object), lapply(scope, without_term, object = object))
  likelihoods <- lapply(fits, logLik)
  size <- vapply(likelihoods, attr, 0, "df")
  table <- data.frame(
    Df = c(NA, size[1] - size[-1]), AIC = k * size - 2 * unlist(likelihoods),
    row.names = c("<none>", scope)
  )
  if (match.arg(test, c("none", "Chisq", "LRT")) != "none") {
    table$LRT <- c(NA, 2 * (likelihoods[[1]] - unlist(likelihoods[-1])))
    table$`Pr(>Chi)` <- mapply(ratio_p, table$LRT, table$Df, list(object))
  }
  as_anova(table, c("Single term deletions\n", noise_remark(fits)))
}

extractAIC.nce_fit <- function(fit, scale, k = 2, ...) { # nolint: object_name_linter.
  c(attr(logLik(fit), "df"), stats::AIC(fit, k = k))
}

# nolint start: object_name_linter. These names are broom's.
tidy.nce_fit <- function(x, conf.int = FALSE, conf.level = 0.95, exponentiate = FALSE, ...) {
  table <- data.frame(names(coef(x)), summary(x)$coefficients, row.names = NULL)
  names(table) <- c("term", "estimate", "std.error", "statistic", "p.value")
  if (conf.int) {
    table[c("conf.low", "conf.high")] <- unname(confint(x, level = conf.level))
  }
  scaled <- exponentiate & names(table) %in% c("estimate", "conf.low", "conf.high")
  table[scaled] <- lapply(table[scaled], exp)
  table
}

glance.nce_fit <- function(x, ...) {
  data.frame(
    logLik = c(logLik(x)), AIC = stats::AIC(x), BIC = stats::BIC(x), df = attr(logLik(x), "df"),
    log.z = entry(x$entries, "log_z") %||% NA, check.p.value = entry(x$entries, "check_p") %||% NA,
    converged = x$entries[["converged"]] == 1, nobs = nobs(x)
  )
}
# nolint end
