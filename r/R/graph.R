# The edges of a pairwise model.

nce_edges <- function(fit) {
  if (!inherits(fit, "nce_fit") || is.null(fit$entries[["edges"]]) || fit$entries[["k"]] > 1) {
    fail("only a fit of mixed, ising, potts, torus or gaussian, with one component, has edges")
  }
  edges <- matrix(entry(fit$entries, "edges"), ncol = 5)
  names <- entry(fit$entries, "columns")
  data.frame(
    from = names[edges[, 1] + 1], to = names[edges[, 2] + 1],
    weight = edges[, 3], se = edges[, 4], p = edges[, 5]
  )
}

nce_differences <- function(fit) {
  if (!inherits(fit, "nce_fit") || is.null(fit$entries[["by_edges"]])) {
    fail("only a fit with by compares groups")
  }
  lines <- matrix(entry(fit$entries, "by_edges"), ncol = 7)
  names <- entry(fit$entries, "columns")
  frame <- data.frame(
    from = names[lines[, 1] + 1], to = names[lines[, 2] + 1],
    group = entry(fit$entries, "by_groups")[lines[, 3] + 1],
    weight = lines[, 4], se = lines[, 5], p = lines[, 6], difference_p = lines[, 7]
  )
  structure(frame, p = fit$entries[["by_p"]])
}

nce_graph <- function(fit, group = NULL) {
  edges <- if (is.null(group)) nce_edges(fit) else nce_differences(fit)
  if (!is.null(group)) {
    if (!isTRUE(as.character(group) %in% entry(fit$entries, "by_groups"))) {
      fail("the groups are ", toString(entry(fit$entries, "by_groups")))
    }
    edges <- edges[edges$group == as.character(group), ]
  }
  names <- entry(fit$entries, "columns")
  weights <- matrix(0, length(names), length(names), dimnames = list(names, names))
  weights[cbind(edges$from, edges$to)] <- edges$weight
  weights + t(weights)
}
