# A regression's rows and design, and what other packages make of them.

predictor_named <- function(object, name = NULL) {
  names <- vapply(object$predictors, `[[`, "", "name")
  if (!length(names) || !is.null(name) && !isTRUE(name %in% names)) {
    fail("this needs a fit of nce() with that linear predictor, and not one from a file")
  }
  object$predictors[[match(name %||% names[1], names)]]
}

weights_of <- function(object, rows) {
  name <- object$entries[["weights_column"]] %||% object$entries[["sampling_weights_column"]]
  if (is.null(name)) rep(1, nrow(rows)) else rows[[name]]
}

is_complete <- function(object, rows) {
  entries <- object$entries
  needed <- c(entry(entries, "columns"), entries[["groups_column"]], censoring_columns(entries))
  counts <- (weights_of(object, rows) > 0) %in% TRUE
  counts & stats::complete.cases(rows[intersect(needed, names(rows))])
}

fitted_rows <- function(object) {
  check_independent(object, "the methods of a regression")
  object$data[is_complete(object, rows_for(object, NULL)), , drop = FALSE]
}

# With the response in the place of the predictor's name, as a formula of glm() has it.
formula.nce_fit <- function(x, predictor = NULL, ...) {
  if (!length(x$predictors) && inherits(x$arguments$model, "formula")) {
    return(x$arguments$model)
  }
  formula <- predictor_named(x, predictor)$formula
  formula[[2]] <- if (!inherits(x, "nce_points")) as.name(responses_of(x)[1])
  formula
}

terms.nce_fit <- function(x, ...) {
  if (inherits(x, "nce_field")) terms(formula(x, ...)) else attr(model.frame(x, ...), "terms")
}

model.frame.nce_fit <- function(formula, predictor = NULL, ...) {
  rows <- fitted_rows(formula)
  if (!length(formula$predictors)) {
    return(rows[entry(formula$entries, "columns")])
  }
  terms <- stats::terms(stats::formula(formula, predictor))
  variables <- as.list(attr(predictor_named(formula, predictor)$model_terms, "predvars"))[-1]
  attr(terms, "predvars") <- as.call(c(quote(list), terms[[2]], variables))
  stats::model.frame(terms, rows, drop.unused.levels = TRUE)
}

design_of <- function(object, rows, name = NULL) {
  predictor <- predictor_named(object, name)
  terms <- predictor$model_terms
  levels <- predictor$design$levels %||%
    stats::.getXlevels(terms, stats::model.frame(terms, droplevels(fitted_rows(object))))
  frame <- suppressWarnings( # that it drops a factor's contrasts, which the predictor has kept
    stats::model.frame(terms, rows, na.action = stats::na.pass, xlev = levels)
  )
  x <- stats::model.matrix(terms, frame, predictor$contrasts)
  own <- startsWith(names(coef(object)), paste0(predictor$name, "["))
  list(x = x, offset = stats::model.offset(frame) %||% 0, own = own)
}

model.matrix.nce_fit <- function(object, predictor = NULL, ...) {
  design_of(object, fitted_rows(object), predictor)$x
}

examined <- function(object, rows = with_designs(fitted_rows(object), object$predictors)) {
  run_on(object, "examine", data = as_table(rows))
}

row_deviances <- function(object, rows) {
  complete <- is_complete(object, rows)
  values <- entry(examined(object, rows[complete, , drop = FALSE]), "deviance") %||%
    fail("a deviance needs a linear predictor; -2 * logLik(fit) compares other fits")
  replace(rep(NA_real_, nrow(rows)), complete, values)
}

deviance.nce_fit <- function(object, ...) {
  sum(row_deviances(object, rows_for(object, NULL)), na.rm = TRUE)
}

df.residual.nce_fit <- function(object, ...) {
  left <- entry(object$entries, "residual_df") %||% NA
  if (is.na(left)) nobs(object) - object$entries[["free_parameters"]] else left
}

# The estimates and errors of sums of the parameters, whose weights are the rows of a matrix.
combinations <- function(object, weights) {
  known <- stats::complete.cases(weights)
  weights[, is_aliased(object) | is_fixed(object)] <- 0
  texts <- apply(weights[known, , drop = FALSE], 1, function(w) {
    paste(c("d=0", sprintf("%s*p%d", number_text(w), seq_along(w))[w != 0]), collapse = "+")
  })
  sums <- listed(unname(texts))
  found <- if (any(known)) run_on(renamed(object), "ask", derive = sums, quiet = TRUE)
  se <- df <- rep(NA_real_, nrow(weights))
  se[known] <- matrix(entry(found, "derived_values") %||% numeric(), ncol = 4)[, 2]
  df[known] <- entry(found, "derived_df") %||% numeric()
  list(se = se, df = replace(df, is.na(df), Inf))
}

is_aliased <- function(object) is.na(coef(object)) & thetas(object) == 0

is_fixed <- function(object) {
  held <- strsplit(object$entries[["fix"]] %||% "", "=[^=,]*(,|$)")[[1]]
  names(coef(object)) %in% gsub("`", "", trimws(held))
}

thetas <- function(object) c(object$entries[["theta"]])[seq_along(coef(object))]

mean_at <- function(object, table, theta) {
  object$entries[["theta"]][seq_along(theta)] <- theta
  object$entries[["covariance_root"]] <- NULL
  entry(run_on(object, "predict", data = table, quiet = TRUE), "mean")
}

# The name of the link, if the fitted means show that it is one of R's.
link_of <- function(object) {
  rows <- utils::head(with_designs(fitted_rows(object), object$predictors), 200)
  design <- design_of(object, rows)
  eta <- c(design$x %*% thetas(object)[design$own]) + design$offset
  means <- c(mean_at(object, as_table(rows), thetas(object)))
  matches <- function(name) {
    isTRUE(all.equal(stats::make.link(name)$linkinv(eta), means, tolerance = 1e-4))
  }
  Find(matches, c("identity", "log", "logit", "probit", "cloglog", "inverse", "sqrt"))
}

# The rows' values, and their derivatives in the parameters. Those of a mean are by differences,
# over a part of the error that each parameter would have if the others were known.
slopes_of <- function(object, rows, type) {
  theta <- thetas(object)
  slopes <- matrix(0, nrow(rows), length(theta))
  if (type == "link") {
    design <- design_of(object, rows)
    slopes[, design$own] <- design$x
    aliases <- t(entry(object$entries, "aliases") %||% matrix(0, 1, length(theta)))
    unlike <- rowSums(abs(slopes %*% aliases) > 1e-7 * abs(slopes) %*% abs(aliases)) > 0
    slopes[unlike %in% TRUE, ] <- NA
    return(list(values = c(slopes %*% theta) + design$offset, slopes = slopes))
  }
  table <- as_table(rows)
  root <- entry(object$entries, "covariance_root")
  free <- which(rowSums(root^2) > 0)
  parts <- svd(root[free, , drop = FALSE] / sqrt(rowSums(root^2))[free])
  steps <- 0.02 * sqrt(rowSums(root^2)[free] / colSums((t(parts$u) / parts$d)^2))
  for (j in free) {
    step <- steps[free == j]
    moved <- function(by) mean_at(object, table, replace(theta, j, theta[j] + by))
    slopes[, j] <- (moved(step) - moved(-step)) / (2 * step)
  }
  list(values = c(mean_at(object, table, theta)), slopes = slopes)
}

# A row's mean where its own estimate is so far off, which keeps an interval within its range.
moved_means <- function(object, rows, slopes, reach) {
  covariance <- vcov(object)
  covariance[is.na(covariance)] <- 0
  vapply(seq_len(nrow(rows)), function(i) {
    direction <- c(covariance %*% slopes[i, ])
    theta <- thetas(object) + direction * reach[i] / sum(direction * slopes[i, ])
    if (anyNA(theta)) NA_real_ else c(mean_at(object, as_table(rows[i, , drop = FALSE]), theta))
  }, 0)
}

# An interval for a mean is that of the linear predictor, where the link is known.
with_errors <- function(object, rows, type, interval, has_errors) {
  if (!type %in% c("link", "response") || length(responses_of(object)) > 1) {
    fail("standard errors are for the types \"link\" and \"response\", with one response")
  }
  name <- if (type == "response" && length(object$predictors)) link_of(object)
  link <- stats::make.link(name %||% "identity")
  found <- slopes_of(object, rows, if (is.null(name)) type else "link")
  fit <- by_row(link$linkinv(found$values), rows)
  if (interval == "none" && !has_errors) {
    return(fit)
  }
  errors <- combinations(object, found$slopes)
  reach <- stats::qt((1 + object$entries[["level"]]) / 2, errors$df) * errors$se
  ends <- lapply(if (interval == "confidence") list(-reach, reach), function(by) {
    is_known <- type == "link" || !is.null(name)
    if (is_known) link$linkinv(found$values + by) else moved_means(object, rows, found$slopes, by)
  })
  fit <- switch(interval,
    none = fit,
    confidence = cbind(fit = fit, lwr = do.call(pmin, ends), upr = do.call(pmax, ends)),
    prediction = if (type == "link") fail("only a response has a prediction interval") else
      predict(object, rows, interval = "prediction")
  )
  se <- by_row(errors$se * abs(link$mu.eta(found$values)), rows)
  if (has_errors) list(fit = fit, se.fit = se, df = errors$df) else fit
}

# nolint start: object_name_linter. These are the names of sandwich and of emmeans.
is_estimated <- function(object) !is.na(coef(object)) & !is_fixed(object)

estfun.nce_fit <- function(x, ...) {
  scores <- entry(examined(x), "scores")
  dimnames(scores) <- list(row.names(fitted_rows(x)), names(coef(x)))
  scores[, is_estimated(x), drop = FALSE]
}

bread.nce_fit <- function(x, ...) {
  free <- is_estimated(x)
  information <- entry(examined(x), "information")[free, free, drop = FALSE]
  diag(information) <- diag(information) + 2 * x$entries[["ridge"]]
  dimnames(information) <- rep(list(names(which(free))), 2)
  nrow(fitted_rows(x)) * solve(information)
}

hatvalues.nce_fit <- function(model, ...) {
  rows <- with_designs(fitted_rows(model), model$predictors)
  design <- design_of(model, rows)
  x <- design$x[, is_estimated(model)[design$own], drop = FALSE]
  slopes <- slopes_of(model, rows, "response")$slopes[, design$own & is_estimated(model)]
  variance <- entry(run_on(model, "predict", data = as_table(rows)), "variance")
  rate <- replace(rowSums(slopes * x) / rowSums(x^2), rowSums(x^2) == 0, 0)
  scaled <- x * rate * sqrt(weights_of(model, rows) / c(variance))
  by_row(rowSums(qr.Q(qr(scaled, LAPACK = TRUE))^2), rows)
}

# That of sandwich takes every score for a multiple of the design, which a spread's is not.
vcovHC.nce_fit <- function(x, type = c("HC3", "HC0", "HC1", "HC2"), ...) {
  scores <- estfun.nce_fit(x)
  kept <- switch(match.arg(type),
    HC0 = 1,
    HC1 = df.residual(x) / nobs(x),
    HC2 = 1 - hatvalues(x),
    HC3 = (1 - hatvalues(x))^2
  )
  crossprod(scores %*% bread.nce_fit(x) / sqrt(kept)) / nrow(scores)^2
}

recover_data.nce_fit <- function(object, predictor = NULL, data = NULL, ...) {
  terms <- predictor_named(object, predictor)$model_terms
  rows <- data %||% droplevels(fitted_rows(object))
  emmeans::recover_data(
    call("nce", stats::formula(object, predictor)), terms, NULL,
    data = rows, frame = stats::model.frame(terms, rows), pwts = weights_of(object, rows), ...
  )
}

emm_basis.nce_fit <- function(object, trms, xlev, grid, predictor = NULL, vcov. = NULL, ...) {
  design <- design_of(object, grid, predictor)
  estimates <- unname(coef(object)[design$own])
  known <- which(design$own)[!is.na(estimates)]
  covariance <- if (is.function(vcov.)) vcov.(object) else vcov. %||% vcov(object)
  covariance <- covariance[names(coef(object))[known], names(coef(object))[known], drop = FALSE]
  covariance[is_fixed(object)[known], ] <- covariance[, is_fixed(object)[known]] <- 0
  df <- function(k) {
    combinations(object, t(replace(numeric(length(design$own)), known, k)))$df
  }
  link <- if (identical(design$own, design_of(object, grid)$own)) link_of(object)
  list(
    X = design$x, bhat = estimates, V = covariance, nbasis = unknown_directions(object, predictor),
    dffun = function(k, dfargs) dfargs$df(k), dfargs = list(df = df),
    misc = if (!is.null(link) && link != "identity") list(tran = link, inv.lbl = "response")
    else list()
  )
}
# nolint end

# The directions in which the coefficients have no estimate, or a matrix of NA if there is none.
unknown_directions <- function(object, predictor) {
  design <- design_of(object, fitted_rows(object), predictor)
  absent <- is.na(coef(object)[design$own])
  if (!any(absent)) {
    return(matrix(NA))
  }
  directions <- diag(length(absent))[, absent, drop = FALSE]
  aliased <- is_aliased(object)[design$own]
  directions[!aliased, aliased[absent]] <- -qr.solve(design$x[, !aliased], design$x[, aliased])
  qr.Q(qr(directions))
}
