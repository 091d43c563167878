# R's expressions and model formulas in the library's language.

quoted <- function(names) {
  ifelse(grepl("^[A-Za-z_][A-Za-z0-9_]*$", names), names, sprintf("`%s`", names))
}

number_text <- function(x) {
  short <- sprintf("%.15g", x)
  ifelse(as.numeric(short) == x, short, sprintf("%.17g", x))
}

# Such as "a=1,b=2". A list or a vector without names is only joined.
listed <- function(x, mark = ",") {
  if (length(x) == 0) {
    return(NULL)
  }
  x <- unlist(x)
  values <- if (is.numeric(x)) number_text(x) else x
  paste(if (is.null(names(x))) values else paste0(quoted(names(x)), "=", values), collapse = mark)
}

comparisons <- c("<", "<=", ">", ">=", "==", "!=")
precedence <- stats::setNames(c(rep(1, 6), 2, 2, 3, 3, 5), c(comparisons, "+", "-", "*", "/", "^"))
synonyms <- c(
  `(` = "(%s)", pmin = "min(%s)", pmax = "max(%s)", ifelse = "if(%s)",
  lfactorial = "lgamma(%s + 1)", plogis = "exp(-softplus(-(%s)))"
)

# How tightly an expression holds together. A sign comes between a product and a power.
binding <- function(e) {
  name <- if (is.call(e)) deparse1(e[[1]]) else ""
  if (name %in% names(precedence)) {
    return(if (length(e) == 2) 4 else precedence[[name]])
  }
  if (is.numeric(e) && isTRUE(e < 0)) 4 else Inf
}

# A call that a program has built has no parentheses of its own.
operation_text <- function(e, parts) {
  own <- binding(e)
  needed <- own + c(own %in% c(1, 4, 5), own != 5)[seq_along(parts)]
  loose <- vapply(as.list(e)[-1], binding, 0) < needed
  parts[loose] <- sprintf("(%s)", parts[loose])
  name <- deparse1(e[[1]])
  if (length(parts) == 1) paste0(name, parts) else paste(parts[1], name, parts[2])
}

# The indices of a sum and the names of parts, for which no number of the environment stands in.
own_names <- function(e, name) {
  parts <- as.list(e)[-1]
  heading <- function(part) if (is.call(part) && deparse1(part[[1]]) %in% c("=", "<-")) part[[2]]
  switch(name,
    sum = intersect(unlist(lapply(parts[-length(parts)], all.vars)), all.vars(e[[length(e)]])),
    "{" = unlist(lapply(parts, function(part) all.vars(heading(part))[1])),
    "=" = ,
    "<-" = all.vars(e[[2]])
  )
}

# A name that is not `known` stands for its value in `env`, if that is one number.
expression_text <- function(e, known, env) {
  if (is.name(e)) {
    name <- as.character(e)
    value <- if (!name %in% c(known, "pi")) get0(name, env, mode = "numeric")
    return(if (length(value) == 1) sprintf("(%s)", number_text(value)) else quoted(name))
  }
  if (!is.call(e)) {
    if (length(e) != 1) {
      fail("a formula takes single numbers, and not ", length(e), " at once; put them in the data")
    }
    return(if (is.character(e)) deparse(e) else number_text(as.numeric(e)))
  }
  name <- deparse(e[[1]], backtick = FALSE)
  known <- c(known, own_names(e, name))
  parts <- vapply(as.list(e)[-1], expression_text, "", known, env)
  if (name %in% c("[", "{", "=", "<-")) {
    return(switch(name,
      "[" = sprintf("%s[%s]", deparse(e[[2]]), paste(parts[-1], collapse = ", ")),
      "{" = paste(parts, collapse = "; "),
      paste(parts, collapse = " = ")
    ))
  }
  if (any(nzchar(names(parts)))) {
    fail("a formula's functions take no named arguments, as in ", deparse1(e), "; write a function")
  }
  if (name %in% names(precedence)) {
    return(operation_text(e, parts))
  }
  pattern <- if (name %in% names(synonyms)) synonyms[[name]] else paste0(name, "(%s)")
  sprintf(pattern, paste(parts, collapse = ", "))
}

# A one-sided formula, in which the single numbers of its environment stay as they are now.
frozen <- function(e, env) {
  values <- sapply(all.vars(e), get0, env, "numeric", simplify = FALSE)
  stats::as.formula(call("~", e), list2env(values[lengths(values) == 1], parent = env))
}

is_plain_column <- function(x) {
  (is.numeric(x) || is.logical(x) || identical(class(x), "factor")) &&
    is.null(dim(x)) && is.null(attr(x, "contrasts"))
}

is_plain_variable <- function(e, data) {
  if (is.name(e)) {
    return(is_plain_column(data[[as.character(e)]]))
  }
  known <- c("(", "+", "-", "*", "/", "^", "I", "offset", "log", "log1p", "exp", "sqrt")
  columns <- all.vars(e)
  all(setdiff(all.names(e), columns) %in% known) && all(columns %in% names(data)) &&
    all(vapply(data[columns], is.numeric, NA)) && length(e) == 2 && !grepl(",", deparse1(e))
}

# Whether the library codes these terms as R does.
is_plain <- function(terms, data) {
  variables <- as.list(attr(terms, "variables"))[-1]
  all(vapply(variables, is_plain_variable, NA, data)) && attr(terms, "intercept") == 1 &&
    all(attr(terms, "factors") < 2) && getOption("contrasts")[[1]] == "contr.treatment"
}

plain_terms <- function(terms, data) {
  variables <- as.list(attr(terms, "variables"))[-1]
  texts <- vapply(variables, expression_text, "", names(data), emptyenv())
  uses <- attr(terms, "factors")
  products <- if (length(uses)) apply(uses > 0, 2, function(u) paste(texts[u], collapse = ":"))
  c(products, texts[attr(terms, "offset")], if (length(variables) == 0) "1")
}

# The columns of a design that R expands, without the intercept.
design_columns <- function(design, data) {
  frame <- suppressWarnings( # that it drops a factor's contrasts, which the design has kept
    stats::model.frame(design$terms, data, na.action = stats::na.pass, xlev = design$levels)
  )
  x <- stats::model.matrix(design$terms, frame, design$contrasts)
  columns <- as.data.frame(x[, attr(x, "assign") > 0, drop = FALSE])
  names(columns) <- design$names
  offset <- stats::model.offset(frame)
  columns[[design$offset]] <- if (isTRUE(design$has_exposure)) exp(offset) else offset
  columns
}

# A column that R makes must not take the name of one in the data.
design_names <- function(x, terms, data) {
  assign <- attr(x, "assign")
  names <- gsub("`", "", colnames(x)[assign > 0])
  made <- !(colnames(x)[assign > 0] == labels(terms)[assign] & names %in% names(data))
  names[made] <- utils::tail(make.unique(c(names(data), names[made])), sum(made))
  names
}

# A linear predictor's text, and the `design` that makes its columns if the library cannot.
predictor_of <- function(formula, data, responses) {
  if (!inherits(formula, "formula") || length(formula) != 3 || !is.name(formula[[2]])) {
    fail("a linear predictor is a formula with a name on its left, such as eta ~ age + sex")
  }
  name <- as.character(formula[[2]])
  terms <- stats::terms(formula[-2], data = data[setdiff(names(data), responses)])
  is_bar <- function(e) is.call(e) && deparse1(e[[1]]) %in% c("|", "||")
  if (any(vapply(as.list(attr(terms, "variables"))[-1], is_bar, NA))) {
    fail(
      "there are no random effects such as (1 | g). For rows that are alike within groups, ",
      "give groups = g"
    )
  }
  frame <- stats::model.frame(terms, data, na.action = stats::na.pass, drop.unused.levels = TRUE)
  x <- stats::model.matrix(terms, frame)
  design <- NULL
  if (is_plain(terms, data)) {
    parts <- plain_terms(terms, data)
  } else {
    design <- list(
      terms = stats::terms(frame), levels = stats::.getXlevels(terms, frame),
      contrasts = attr(x, "contrasts"), names = design_names(x, terms, data),
      offset = paste(name, "offset"), has_exposure = -Inf %in% stats::model.offset(frame)
    )
    pattern <- if (design$has_exposure) "offset(log(%s))" else "offset(%s)"
    offset <- if (length(attr(terms, "offset"))) sprintf(pattern, quoted(design$offset))
    parts <- c(quoted(design$names), offset, if (attr(terms, "intercept") == 0) "0")
  }
  formula[[3]] <- stats::formula(terms)[[2]]
  list(
    name = name, text = paste(name, "~", paste(parts, collapse = " + ")), design = design,
    formula = formula, terms = c("intercept", labels(terms))[attr(x, "assign") + 1],
    model_terms = stats::terms(frame), contrasts = attr(x, "contrasts")
  )
}

# A factor with its levels as the library has categories: trimmed, normalized, and perhaps joined.
as_categories <- function(x, name, letter_case) {
  x <- as.factor(x)
  used <- levels(x) %in% levels(droplevels(x)) & !is.na(levels(x))
  if (any(used)) {
    words <- stats::setNames(list(factor(levels(x)[used], levels(x)[used])), name)
    found <- run("categories", data = as_table(words), letter_case = letter_case)
    tidy <- entry(found, "categories")
    if (!identical(tidy, levels(x)[used])) levels(x)[used] <- tidy
  }
  x
}

# Words that only a linear predictor uses are factors, as they are for lm().
with_factors <- function(data, linear, responses, letter_case) {
  used <- unlist(lapply(linear, all.vars))
  used <- setdiff(if ("." %in% used) names(data) else intersect(used, names(data)), responses)
  for (name in used[vapply(data[used], function(x) is.character(x) || is.factor(x), NA)]) {
    data[[name]] <- as_categories(data[[name]], name, check_word(letter_case))
  }
  data
}

with_designs <- function(data, predictors) {
  for (design in Filter(length, lapply(predictors, `[[`, "design"))) {
    columns <- design_columns(design, data)
    data[names(columns)] <- columns
  }
  data
}
