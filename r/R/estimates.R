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

coef.nce_fit <- function(object, ...) by_parameter(object, "estimates")

vcov.nce_fit <- function(object, ...) {
  covariance <- entry(object$entries, "covariance")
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
  reach <- run_on(object, "width", level = level)$width * by_parameter(object, "standard_errors")
  ends <- cbind(coef(object) - reach, coef(object) + reach)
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
  estimates <- coef(x)
  cat("nce fit of", x$entries[["logp"]] %||% x$entries[["model"]], "to", nobs(x), "rows\n\n")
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
  coefficients <- cbind(coef(object), se, coef(object) / se, by_parameter(object, "p_values"))
  test <- if (isTRUE(object$entries[["groups"]] > 0)) "t" else "z"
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
  equations <- split(sprintf("`%s`=0", names[free]), factor(terms[free], unique(terms[free])))
  tests <- listed(vapply(equations, listed, "", USE.NAMES = FALSE), ";")
  found <- entry(run_on(object, "ask", test = tests), "test_values")
  table <- data.frame(found[, 1:3, drop = FALSE], row.names = names(equations))
  names(table) <- c("Df", "Wald", "Pr(>Chisq)")
  as_anova(table, "Wald tests that each term is zero, given the others\n")
}

has_likelihood <- function(fit) {
  entries <- fit$entries
  entries[["method"]] == "mle" && entries[["k"]] == 1 &&
    !any(c("groups_column", "sampling_weights_column") %in% names(entries)) &&
    !isTRUE(entries[["ridge"]] > 0) && !isTRUE(entries[["lasso"]] > 0)
}

anova.nce_fit <- function(object, ..., test = "Chisq") {
  fits <- list(object, ...)
  if (!all(vapply(fits, inherits, NA, "nce_fit")) || !test %in% c("Chisq", "LRT")) {
    fail("anova() takes only fits of nce(), and makes only chi-squared tests")
  }
  if (length(fits) == 1) {
    return(wald_table(object))
  }
  if (!all(vapply(fits, has_likelihood, NA))) {
    fail(
      "a likelihood ratio needs fits with method = \"mle\", and no mixture, penalty, groups or ",
      "sampling weights. anova() of one fit gives Wald's tests"
    )
  }
  if (length(unique(lapply(fits, function(fit) list(nobs(fit), responses_of(fit))))) > 1) {
    fail("the fits are not of the same responses and rows", kind = "input")
  }
  likelihoods <- lapply(fits, logLik)
  size <- vapply(likelihoods, attr, 0, "df")
  df <- c(NA, diff(size))
  ratio <- c(NA, 2 * diff(unlist(likelihoods))) * sign(df)
  p <- ifelse(df == 0 | ratio < 0, NA, stats::pchisq(ratio, abs(df), lower.tail = FALSE))
  table <- data.frame(size, unlist(likelihoods), df, ratio, p)
  names(table) <- c("Parameters", "logLik", "Df", "Chisq", "Pr(>Chisq)")
  as_anova(table, "Likelihood ratio tests of nested models\n")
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
