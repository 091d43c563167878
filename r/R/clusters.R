# Clustering embeddings.

most_rows_mapped <- 20000

# As the library's result of texts.
as_texts <- function(texts, rows) {
  if (is.null(texts)) {
    return(NULL)
  }
  if (!is.atomic(texts) || length(texts) != rows) {
    fail("texts must be a vector with one text for each of the ", rows, " rows", kind = "input")
  }
  list(texts = array(ifelse(is.na(texts), "", as.character(texts))))
}

# The library pads each cluster's list to one length.
by_cluster <- function(texts, k) {
  if (length(texts)) {
    unname(lapply(split(texts, gl(k, length(texts) / k)), function(own) own[nzchar(own)]))
  }
}

assign_rows <- function(entries, ...) {
  found <- run("assign", fit = entries, ...)
  cluster <- as.integer(entry(found, "cluster")) + 1L
  posterior <- matrix(entry(found, "posterior"), length(cluster))
  list(
    cluster = cluster, posterior = posterior, outlier = entry(found, "outlier"),
    map = entry(found, "map"), cluster_names = entry(found, "cluster_names"),
    keywords = by_cluster(entry(found, "keywords"), ncol(posterior)), prediction = found
  )
}

# As hclust's merge, in which -i is cluster i, and j is the result of join j.
as_merge <- function(tree, k) {
  if (k == 1) {
    return(matrix(0L, 0, 2))
  }
  if (!is.null(tree)) matrix(as.integer(ifelse(tree < k, -tree - 1, tree - k + 1)), ncol = 2)
}

as_clusters <- function(entries, rows = NULL, seed = NULL, call = NULL) {
  # Without an element `cluster`, $ would take that for short of `cluster_names`.
  rows <- rows %||% list(cluster = NULL, cluster_names = entry(entries, "cluster_names"))
  about <- list(
    k = entries[["k"]], size = entry(entries, "sizes"),
    estimated_errors = entry(entries, "estimated_errors"),
    errors_interval = entry(entries, "errors_interval"),
    tree = as_merge(entry(entries, "tree"), entries[["k"]]),
    ask = as.integer(entry(entries, "ask")) + 1L, entries = entries, seed = seed, call = call
  )
  structure(c(rows, about), class = "nce_clusters")
}

as_labels <- function(labels, title) {
  is_words <- is.character(labels) || is.factor(labels)
  as_table(if (is_words) factor(labels, exclude = c(NA, "")) else labels, title)
}

nce_cluster <- function(x, k = if (is.null(labels)) "auto" else "labels", method = "nce",
                        reference = NULL, reference_labels = NULL, head = NULL, seed = NULL,
                        threads = NULL, device = "cpu", labels = NULL, texts = NULL, ask = NULL,
                        map = NULL, ...) {
  if (!is.null(head) && !(is.list(head) && is.matrix(head$weight))) {
    fail("head must be a list of weight, a matrix of classes by features, and perhaps bias")
  }
  data <- as_table(x %||% fail("x is NULL"))
  texts <- as_texts(texts, nrow(data$values))
  map <- map %||% (NROW(data$values) <= most_rows_mapped)
  if (!isTRUE(map) && !isFALSE(map)) {
    fail("map must be TRUE or FALSE")
  }
  seed <- choose_seed(seed)
  entries <- run(
    "cluster",
    data = data, options = as_options(list(k = k, method = method, ask = ask, ...), "cluster"),
    labels = as_labels(labels, "labels"), reference = as_table(reference, "the reference"),
    reference_labels = as_labels(reference_labels, "reference_labels"),
    weight = as_table(head$weight, "the head"), bias = as_table(head$bias, "the bias"),
    seed = seed, threads = check_number(threads), device = check_word(device)
  )
  rows <- assign_rows(
    entries,
    data = data, keep_labels = TRUE, map = map, texts = texts, seed = seed, threads = threads,
    quiet = TRUE
  )
  as_clusters(entries, rows, seed, match.call())
}

# The fitted rows or others, in k clusters. Only others can still get a map.
own_rows <- function(object, newdata, k, texts, map = FALSE) {
  check_number(k)
  if (!is.null(newdata)) {
    data <- as_table(newdata)
    texts <- as_texts(texts, nrow(data$values))
    return(
      assign_rows(object$entries, data = data, k = k, texts = texts, map = map, seed = object$seed)
    )
  }
  if (is.null(object$prediction)) {
    fail("a model file does not hold its rows: give them as newdata")
  }
  if (is.null(k) && is.null(texts)) {
    return(object)
  }
  # Names that came from keywords must not pass for labels.
  prediction <- object$prediction
  prediction$cluster_names <- object$entries[["cluster_names"]]
  texts <- as_texts(texts %||% prediction[["texts"]], length(object$cluster))
  assign_rows(object$entries, prediction = prediction, k = k, texts = texts, quiet = TRUE)
}

predict.nce_clusters <- function(object, newdata = NULL, type = "cluster", k = NULL, texts = NULL,
                                 ...) {
  type <- match.arg(type, c("cluster", "posterior", "outlier", "map", "keywords"))
  found <- own_rows(object, newdata, k, texts, map = type == "map")[[type]]
  if (is.null(found) && type == "map") {
    fail("the fit made no map: give the rows as newdata, or fit with map = TRUE")
  }
  if (is.null(found) && type == "keywords") {
    fail("keywords need texts")
  }
  found
}

fitted.nce_clusters <- function(object, ...) predict(object)

nobs.nce_clusters <- function(object, ...) sum(object$size)

summary.nce_clusters <- function(object, ...) {
  errors <- entry(object$entries, "cluster_errors")
  table <- data.frame(cluster = seq_len(object$k), size = object$size, estimated_errors = errors)
  table$name <- object$cluster_names
  table
}

print.nce_clusters <- function(x, ...) {
  table <- summary(x)
  cat(sprintf("%d cluster%s of %.0f rows", x$k, if (x$k > 1) "s" else "", nobs(x)))
  if (is.na(x$estimated_errors)) {
    cat(", with no estimate of errors\n")
    table$estimated_errors <- NULL
  } else {
    cat(sprintf(", of which about %.0f are likely wrong\n", x$estimated_errors))
  }
  if (length(ends <- x$errors_interval)) {
    cat(sprintf("If the labelled rows are a random draw: %.0f to %.0f", ends[1], ends[2]))
    cat(" (95% interval)\n")
  }
  cat("\n")
  print(table, digits = 3, row.names = FALSE)
  if (length(x$ask)) {
    cat("\nRows to label, the most telling first:", x$ask, fill = TRUE)
  }
  invisible(x)
}

# nolint start: object_name_linter. These are methods of broom's generics.
tidy.nce_clusters <- function(x, ...) summary(x)

glance.nce_clusters <- function(x, ...) {
  data.frame(k = x$k, estimated_errors = x$estimated_errors, nobs = nobs(x))
}
# nolint end
