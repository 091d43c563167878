# Calls of the C library, its conditions, and R's data as its tables.

# In the order of nce_status.
error_kinds <- c("usage", "input", "file", "memory", "numeric", "cancelled")

fail <- function(..., kind = "usage") {
  stop(errorCondition(paste0(...), class = c(sprintf("nce_%s_error", kind), "nce_error")))
}

run <- function(task, ..., quiet = FALSE) {
  entries <- .Call(c_run, list(task = task, ...)) # nolint: object_usage_linter.
  if (is.character(entries)) {
    fail(entries, kind = error_kinds[attr(entries, "status")])
  }
  for (text in if (!quiet) entries[["warnings"]]) {
    warning(warningCondition(text, class = "nce_warning"))
  }
  entries
}

# A matrix comes transposed, and NaN means that there is no value.
entry <- function(entries, name) {
  value <- entries[[name]]
  if (is.numeric(value)) {
    value[is.nan(value)] <- NA
  }
  if (is.matrix(value)) t(value) else c(value)
}

`%||%` <- function(value, otherwise) if (is.null(value)) otherwise else value

check_number <- function(value, whole = TRUE, name = deparse(substitute(value))) {
  fits <- is.numeric(value) && length(value) == 1 && isTRUE(value >= 0 && value <= 2^53)
  if (!is.null(value) && !(fits && (!whole || value == round(value)))) {
    fail(name, " must be one ", if (whole) "whole ", "number, 0 or more")
  }
  value
}

check_word <- function(value, name = deparse(substitute(value))) {
  if (!is.null(value) && !(is.character(value) && length(value) == 1 && !is.na(value))) {
    fail(name, " must be one string")
  }
  value
}

refuse_others <- function(...) {
  if (...length()) {
    fail("this method has no argument ", toString(names(list(...)) %||% "in that place"))
  }
}

choose_seed <- function(seed) check_number(seed) %||% sample.int(.Machine$integer.max, 1)

# In the order of nce_option_kind.
option_kinds <- c(
  "text", "list", "names", "lines", "flag", "count", "number", "positive", "range", "interval"
)

option_text <- function(value, name, kind) {
  is_range <- is.numeric(value) && length(value) > 1 && !anyNA(value) && all(diff(sort(value)) == 1)
  switch(kind %||% fail("there is no argument ", name),
    text = check_word(value, name),
    flag = toString(as.logical(value)),
    names = listed(quoted(value)),
    lines = listed(value, ";"),
    list = listed(value),
    if (is_range) listed(range(value), "..") else toString(listed(unname(value)))
  )
}

# The values that were given for the rows of the library's table of options, as its texts.
as_options <- function(values, task) {
  values <- Filter(Negate(is.null), values)
  kinds <- lapply(run("kinds", of = task), function(kind) option_kinds[kind + 1])
  Filter(length, Map(option_text, values, names(values), kinds[names(values)]))
}

as_frame <- function(data) {
  if (is.data.frame(data) || is.list(data)) {
    return(as.data.frame(data, check.names = FALSE))
  }
  if (is.null(data) || !is.atomic(data) || length(dim(data)) > 2) {
    fail("the data must be a data frame, a matrix or a vector")
  }
  if (!is.matrix(data)) {
    return(data.frame(x = c(data)))
  }
  colnames(data) <- colnames(data) %||% paste0("x", seq_len(ncol(data)) - 1)
  as.data.frame(data)
}

# Factors keep the order of their levels. Other words are read as those of a file are.
as_table <- function(data, title = "the data") {
  if (inherits(data, "nce_file")) {
    return(data)
  }
  if (is.null(data) || (is.matrix(data) && is.double(data))) {
    return(if (!is.null(data)) list(title = title, values = data, names = colnames(data)))
  }
  frame <- as_frame(data)
  frame <- frame[vapply(frame, function(x) is.atomic(x) && NCOL(x) == 1, NA)]
  is_factor <- vapply(frame, is.factor, NA)
  frame[] <- lapply(frame, function(x) {
    if (is.factor(x)) droplevels(x) else if (is.numeric(x)) x else factor(x)
  })
  words <- lapply(frame, levels)
  values <- matrix(0, nrow(frame), ncol(frame))
  for (j in seq_along(frame)) {
    values[, j] <- as.numeric(frame[[j]]) - is.factor(frame[[j]])
  }
  list(
    title = title, values = values, words = words, is_factor = is_factor,
    is_ordered = vapply(frame, is.ordered, NA),
    names = if (!is.matrix(data) || !is.null(colnames(data))) names(frame)
  )
}
