# Fitting a density or a regression.

# What the library needs to call a user's function, on the columns that `entries` lists.
as_callback <- function(logp, params, entries) {
  columns <- entry(entries, "columns")
  sides <- split(seq_along(columns), columns %in% entry(entries, "given"))
  names(sides) <- NULL
  callback <- function(theta, rows) {
    colnames(rows) <- columns
    arguments <- c(lapply(sides, function(side) rows[, side]), utils::relist(theta, params))
    # A search tries values at which there is no density.
    value <- suppressWarnings(do.call(logp, arguments))
    if (!is.numeric(value) || length(value) != nrow(rows)) {
      fail("the function gave ", length(value), " values for ", nrow(rows), " rows")
    }
    as.double(value)
  }
  list(callback = callback, size = length(unlist(params)), width = length(columns))
}

# Moves the vectors that were given for each row into the data, unless they name a column.
with_row_values <- function(data, expressions, env) {
  chosen <- list()
  for (role in names(expressions)) {
    e <- expressions[[role]]
    value <- if (is.name(e) && deparse(e) %in% names(data)) deparse(e) else eval(e, data, env)
    if (is.character(value) && length(value) == 1) {
      chosen[[role]] <- value
    } else if (!is.null(value)) {
      if (length(value) != nrow(data)) {
        fail(role, " has ", length(value), " values, for ", nrow(data), " rows")
      }
      chosen[[role]] <- sprintf("(%s)", role)
      data[[chosen[[role]]]] <- value
    }
  }
  list(data = data, chosen = chosen)
}

describe_model <- function(model, known) {
  if (is.function(model)) {
    return(list())
  }
  if (inherits(model, "formula") && length(model) == 2) {
    return(list(logp = expression_text(model[[2]], known, environment(model))))
  }
  if (!is.character(model) || length(model) != 1 || !grepl("^[a-z-]+$", model)) {
    fail(
      "the model is a built-in one's name, a function, or a log density with nothing on its left, ",
      "such as ~ y*eta - lgamma(y+1). A regression's terms go in linear = eta ~ x"
    )
  }
  list(model = model)
}

# The arguments that are not passed on as options, or not as they are.
not_plain <- c(
  "model", "data", "weights", "sampling_weights", "groups", "seed", "threads", "noise_rows",
  "device", "right_censored", "left_censored", "by", "..."
)

nce <- function(model, data, params = NULL, domain = NULL, linear = NULL, given = NULL,
                columns = NULL, bounds = NULL, fix = NULL, inside = NULL, weights = NULL,
                sampling_weights = NULL, groups = NULL, k = 1, lasso = NULL, ridge = NULL,
                units = NULL, sources = NULL, method = "auto", noise = NULL, nu = NULL,
                restarts = NULL, se = "sandwich", level = 0.95, covariance = FALSE, check = TRUE,
                derive = NULL, test = NULL, seed = NULL, threads = NULL, noise_rows = NULL,
                device = "cpu", right_censored = NULL, left_censored = NULL, letter_case = NULL,
                by = NULL, neighbours = NULL, pair = NULL, id = NULL, ...) {
  call <- match.call()
  roles <- as.list(call)[intersect(names(call), c("weights", "sampling_weights", "groups", "by"))]
  file <- as_alignment(data, identical(model, "potts"))
  if (is_grid(data, neighbours)) {
    data <- cells_of(data)
    neighbours <- c("row", "col")
  }
  pair <- frozen_pair(pair)
  rows <- with_row_values(as_frame(data), roles, parent.frame())
  sides <- as.list(call)[intersect(names(call), c("right_censored", "left_censored"))]
  sides <- c(sides, survival <- survival_of(model))
  rules <- Map(censoring_rule, names(sides), sides, list(rows$data), list(parent.frame()))
  conditions <- stats::setNames(lapply(rules, `[[`, "text"), vapply(rules, `[[`, "", "role"))
  if (inherits(model, "formula") && length(model) == 2 + !is.null(survival)) {
    model <- frozen(model[[length(model)]], environment(model))
  }
  has_arrays <- !is.function(model) && any(grepl("[", c(names(params), params), fixed = TRUE))
  if (length(params) && !has_arrays && (is.null(names(params)) || !is.numeric(unlist(params)))) {
    fail("params must name each parameter with its start value, as in c(a = 1, b = 1)")
  }
  linear <- c(linear)
  spoken <- c(columns, unlist(rows$chosen), if (inherits(model, "formula")) all.vars(model))
  data <- with_factors(with_censoring(rows$data, rules, TRUE), linear, spoken, letter_case)
  censors <- c(censoring_columns(conditions), unlist(lapply(sides, all.vars)))
  predictors <- lapply(linear, predictor_of, data, c(spoken, censors))
  known <- c(names(data), names(unlist(params)), names(fix), sapply(predictors, `[[`, "name"))
  if (has_arrays && !is.null(names(params))) {
    params <- paste0(names(params), "=", vapply(params, listed, ""), collapse = ",")
  }
  known <- c(known, if (is.character(params)) unlist(strsplit(params, "[^[:alnum:]._]+")))
  noises <- if (inherits(noise, "nce_fit")) list(noise) else as.list(noise)
  is_fit <- vapply(noises, inherits, NA, "nce_fit")
  values <- c(mget(setdiff(names(formals()), not_plain)), list(...))
  arguments <- c(list(model = model), values, rows$chosen, conditions)
  values[c("linear", "noise")] <- list(lapply(predictors, `[[`, "text"), noises[!is_fit])
  described <- c(describe_model(model, known), rows$chosen, conditions)
  links <- neighbours_of(neighbours, id, nrow(data))
  described <- c(described, links$options, list(pair = pair_text(pair, known)))
  values[names(described)] <- described
  options <- list(
    options = as_options(values, "fit"), data = file %||% as_table(with_designs(data, predictors)),
    noise_rows = as_table(noise_rows, "the noise"), neighbours = links$table,
    noise_fits = lapply(noises[is_fit], `[[`, "entries"),
    seed = choose_seed(seed), threads = check_number(threads), device = check_word(device)
  )
  bound <- NULL
  if (is.function(model)) {
    used <- do.call(run, c("columns", options, callback = model, quiet = TRUE))
    bound <- as_callback(model, as.list(params), used)
    options[names(bound)] <- bound
  }
  entries <- do.call(run, c("fit", options))
  as_fit(list(
    entries = entries, call = call, data = file %||% data, predictors = predictors,
    bound = bound, arguments = arguments, censoring = rules
  ))
}

# A dot in a new linear predictor stands for the terms that it had.
update.nce_fit <- function(object, linear, ..., evaluate = TRUE) {
  call <- object$call %||% fail("a model file does not hold the call that made it")
  changes <- match.call(expand.dots = FALSE)$...
  call[names(changes)] <- changes
  call$formula <- NULL # which step() puts there
  if (!missing(linear)) {
    before <- lapply(object$predictors, `[[`, "formula")
    names(before) <- vapply(object$predictors, `[[`, "", "name")
    for (new in c(linear)) {
      new <- stats::as.formula(new, parent.frame())
      name <- if (length(new) == 3) deparse(new[[2]]) else "."
      is_only <- name %in% c(".", responses_of(object)) && length(before) == 1
      if (is_only && length(new) == 3) new[[2]] <- quote(.)
      name <- if (is_only) names(before) else name
      if (name == ".") {
        fail("name the linear predictor to change, as in eta ~ . + age")
      }
      before[[name]] <- if (is.null(before[[name]])) new else stats::update(before[[name]], new)
    }
    call$linear <- if (length(linear)) unname(before)
  }
  if (evaluate) eval(call, parent.frame()) else call
}

# A task on a fitted model, with its function if it has one.
run_on <- function(object, task, ...) {
  do.call(run, c(list(task, fit = object$entries, ...), object$bound))
}
