# Censoring that is given as a Surv(), a condition or a vector, as the library's conditions.

# The left side of Surv(t, died) ~ density, whose time must be the density's response.
survival_of <- function(model) {
  left <- if (inherits(model, "formula") && length(model) == 3) model[[2]]
  if (!is.call(left) || !deparse1(left[[1]]) %in% c("Surv", "survival::Surv")) {
    return(NULL)
  }
  left[[1]] <- quote(survival::Surv)
  time <- match.call(survival::Surv, left)$time
  if (!is.name(time) || !deparse1(time) %in% all.vars(model[[3]])) {
    fail("the time in Surv() must be a column that the log density names")
  }
  list(right_censored = left)
}

is_plain_condition <- function(e, data, env) {
  is_number <- function(name) {
    if (name %in% names(data)) is.numeric(data[[name]]) else length(get0(name, env, "numeric")) == 1
  }
  is.call(e) && deparse1(e[[1]]) %in% comparisons && all(vapply(all.vars(e), is_number, NA)) &&
    !any(vapply(e, is.character, NA)) &&
    all(setdiff(all.names(e), all.vars(e)) %in% c(names(precedence), "("))
}

# The condition under which a Surv() is censored, in terms of its status.
survival_condition <- function(e, value, data, env) {
  if (!attr(value, "type") %in% c("right", "left")) {
    fail("Surv() must be of the type \"right\" or \"left\"")
  }
  parts <- if (is.call(e) && grepl("Surv$", deparse1(e[[1]]))) match.call(survival::Surv, e)
  status <- parts$event %||% parts$time2
  if (is.null(status)) {
    return(value[, "status"] == 0)
  }
  codes <- eval(status, data, env)
  call("==", status, if (is.numeric(codes) && max(codes, na.rm = TRUE) == 2) 1 else 0)
}

# What the library cannot evaluate becomes a column, by a rule that serves new rows too. Its text
# still names the columns of numbers, since a condition on the response includes its value.
censoring_rule <- function(role, e, data, env) {
  value <- eval(e, data, env)
  if (inherits(value, "formula")) {
    return(censoring_rule(role, value[[length(value)]], data, environment(value)))
  }
  if (inherits(value, "Surv")) {
    side <- paste0(attr(value, "type"), "_censored")
    return(censoring_rule(side, survival_condition(e, value, data, env), data, env))
  }
  if (is.character(value) || is.null(value)) {
    return(list(role = role, text = value))
  }
  if (!is.logical(value) || length(value) != nrow(data)) {
    fail(role, " must be a condition such as died == 0, or a Surv()")
  }
  named <- intersect(all.vars(e), names(data))
  if (length(named) && is_plain_condition(e, data, env)) {
    return(list(role = role, text = expression_text(e, names(data), env)))
  }
  column <- sprintf("(%s)", role)
  numbers <- quoted(named[vapply(data[named], is.numeric, NA)])
  text <- listed(c(paste0(quoted(column), "==1"), sprintf("%s<=%s", numbers, numbers)))
  list(role = role, text = text, column = column, named = named, condition = frozen(e, env))
}

with_censoring <- function(data, rules, is_fitted = FALSE) {
  for (rule in rules) {
    can_tell <- length(rule$named) && all(rule$named %in% names(data))
    if (length(rule$column) && (is_fitted || can_tell)) {
      holds <- eval(rule$condition[[2]], data, environment(rule$condition))
      data[[rule$column]] <- as.numeric(holds)
    }
  }
  data
}

censoring_columns <- function(entries) {
  texts <- as.character(unlist(entries[c("right_censored", "left_censored")]))
  gsub("`", "", unlist(regmatches(texts, gregexpr("`[^`]*`|[[:alpha:]_][[:alnum:]_.]*", texts))))
}
