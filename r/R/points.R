# Fitting a pattern of points, and its intensity and simulations.

# The log intensity. R can expand terms only on the grid, so those beside x, y or the marks are left
# to the library.
intensity_of <- function(linear, points, grid, marks) {
  if (!inherits(linear, "formula")) {
    fail("linear is a formula for the log intensity, such as ~ elev + grad")
  }
  if (length(linear) == 2) {
    linear <- stats::as.formula(call("~", quote(eta), linear[[2]]), environment(linear))
  }
  places <- grid %||% points[c("x", "y")]
  places[marks] <- lapply(points[marks], function(x) {
    droplevels(as.factor(x))[rep_len(which(!duplicated(x)), nrow(places))]
  })
  used <- setdiff(all.vars(linear[[3]]), c(".", names(places)))
  if (length(unknown <- used[lengths(lapply(used, get0, environment(linear), "numeric")) != 1])) {
    fail("linear names ", unknown[1], ", which is not x, y, the marks or one of the covariates")
  }
  predictor <- predictor_of(linear, places, c("x", "y", marks)["." %in% all.vars(linear)])
  if (!is.null(predictor$design) && any(c("x", "y", marks) %in% all.vars(linear))) {
    predictor[c("text", "design")] <- list(deparse1(linear), NULL)
  }
  predictor
}

nce_points <- function(data, linear = NULL, interaction = NULL, window = NULL, covariates = NULL,
                       marks = NULL, pair = NULL, range = NULL, params = NULL, bounds = NULL,
                       fix = NULL, edge = "border", method = "auto", level = 0.95, check = TRUE,
                       likelihood = TRUE, derive = NULL, test = NULL, seed = NULL, threads = NULL,
                       ...) {
  call <- match.call()
  points <- points_of(data)
  if (!all(c("x", "y") %in% names(points))) {
    fail("the points need the columns x and y", kind = "input")
  }
  rows <- with_row_values(points, list(marks = call$marks), parent.frame())
  points <- stats::setNames(rows$data, sub("^[(]marks[)]$", "marks", names(rows$data)))
  marks <- if (length(rows$chosen)) sub("^[(]marks[)]$", "marks", rows$chosen$marks)
  if (inherits(data, "ppp")) {
    window <- window %||% unclass(data)$window
    marks <- marks %||% if (is.factor(points[["marks"]])) "marks"
  }
  if (!all(marks %in% names(points))) {
    fail("the points have no column '", marks, "'", kind = "input")
  }
  points <- points[!duplicated(names(points), fromLast = TRUE)][c("x", "y", marks)]
  linear <- if (is.list(linear) && length(linear) == 1) linear[[1]] else linear
  pair <- frozen_pair(pair)
  values <- c(mget(setdiff(names(formals()), c(not_plain, "covariates"))), list(...))
  arguments <- c(list(data = data, covariates = covariates), values)
  grid <- with_factors(grid_of(covariates, all.vars(linear)), c(linear), NULL, values$letter_case)
  predictors <- lapply(c(linear), intensity_of, points, grid, marks)
  shape <- window_of(window)
  values[c("linear", "pair", "window", "edge")] <- list(
    lapply(predictors, `[[`, "text"), pair_text(pair, c("d", marks, names(params), names(fix))),
    shape$text, listed(edge)
  )
  entries <- run(
    "points",
    options = as_options(values, "points"), data = as_table(points, "the points"),
    window = as_table(shape$corners, "the window"), covariates = grid_table(grid, predictors),
    seed = choose_seed(seed), threads = check_number(threads)
  )
  as_fit(list(
    entries = entries, call = call, data = points, predictors = predictors, arguments = arguments,
    covariates = grid, window = if (inherits(window, "owin")) window
  ))
}

grid_table <- function(grid, predictors) {
  if (!is.null(grid)) as_table(with_designs(grid, predictors), "the covariates")
}

grid_for <- function(object, covariates) {
  used <- unlist(lapply(object$predictors, function(one) all.vars(one$formula)))
  grid_of(covariates, used %||% c(entry(object$entries, "columns"), entry(object$entries, "given")))
}

print.nce_points <- function(x, digits = 4, ...) {
  model <- x$entries[["interaction"]] %||% x$entries[["pair"]] %||% "a Poisson process"
  print_estimates(x, model, "points", digits)
}

# The default log intensity is there to be added to.
update.nce_points <- function(object, ...) {
  if (!length(object$predictors)) {
    terms <- quoted(object$entries[["marks"]] %||% character())
    formula <- stats::reformulate(c("1", terms), "eta", env = parent.frame())
    object$predictors <- list(list(name = "eta", formula = formula))
  }
  NextMethod()
}

predict.nce_points <- function(object, newdata = NULL, type = "response", ...) {
  refuse_others(...)
  type <- match.arg(type, c("response", "link"))
  rows <- if (inherits(newdata, "ppp")) points_of(newdata) else grid_for(object, newdata)
  rows <- rows_for(object, rows %||% object$covariates)
  intensity <- by_row(entry(run_on(object, "predict", data = as_table(rows)), "mean"), rows)
  if (type == "link") log(intensity) else intensity
}

simulate.nce_points <- function(object, nsim = 1, seed = NULL, covariates = NULL, ...) {
  refuse_others(...)
  seed <- choose_seed(seed)
  grid <- grid_table(grid_for(object, covariates) %||% object$covariates, object$predictors)
  drawn <- run_on(object, "sample_points", covariates = grid, n = check_number(nsim), seed = seed)
  drawn <- drawn_frame(object, drawn)
  numbers <- factor(if (nsim > 1) drawn[[ncol(drawn)]] else rep(1, nrow(drawn)), seq_len(nsim))
  patterns <- lapply(split(drawn[seq_len(ncol(drawn) - (nsim > 1))], numbers), `row.names<-`, NULL)
  if (!is.null(object$window)) {
    patterns <- lapply(patterns, as_pattern, object$window)
  }
  structure(patterns, names = paste0("sim_", seq_len(nsim)), seed = seed)
}
