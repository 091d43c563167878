# The forms in which a lattice's cells and their neighbours may be given.

# A matrix, which is y, or a named list of them, as a frame with a row for each cell; or else NULL.
cells_of <- function(data, name = "y") {
  layers <- if (is.matrix(data)) stats::setNames(list(data), name) else data
  if (!is.list(layers) || is.null(names(layers)) || !all(vapply(layers, is.matrix, NA))) {
    return(NULL)
  }
  if (length(unique(lapply(layers, dim))) != 1 || any(c("row", "col") %in% names(layers))) {
    fail("a grid's matrices must have one size, and names other than row and col", kind = "input")
  }
  cells <- data.frame(row = c(row(layers[[1]])), col = c(col(layers[[1]])))
  cells[names(layers)] <- lapply(layers, `dim<-`, NULL)
  cells
}

# A table may have a column that is called grid.
is_grid <- function(data, neighbours) {
  wanted <- identical(neighbours, "grid")
  if (wanted && is.null(cells_of(data)) && !"grid" %in% names(data)) {
    fail(
      "neighbours = \"grid\" takes a matrix, or a named list of them. For a data frame, name the ",
      "columns of its coordinates"
    )
  }
  wanted && !is.null(cells_of(data))
}

# In a list of spdep's, an area with no neighbour has a 0.
listed_pairs <- function(lists, rows) {
  if (length(lists) != rows) {
    fail("neighbours has ", length(lists), " areas, for ", rows, " rows", kind = "input")
  }
  others <- unlist(lists, use.names = FALSE)
  if (!is.numeric(others)) {
    fail("a list of neighbours holds row numbers")
  }
  cbind(rep(seq_len(rows), lengths(lists)), others)[!others %in% 0, , drop = FALSE]
}

adjacent_pairs <- function(x, rows) {
  if (any(dim(x) != rows)) {
    fail(
      "neighbours is ", nrow(x), " x ", ncol(x), ", but should be pairs x 2, or an adjacency ",
      "matrix of ", rows, " x ", rows,
      kind = "input"
    )
  }
  if (inherits(x, "CsparseMatrix")) {
    values <- attr(x, "x") %||% rep(1, length(x@i))
    pairs <- cbind(x@i + 1, rep(seq_len(rows), diff(x@p)))[values != 0, , drop = FALSE]
  } else {
    values <- as.matrix(x)
    pairs <- which(values != 0, arr.ind = TRUE)
  }
  if (!all(values %in% 0:1)) {
    fail(
      "an adjacency matrix holds only 0 and 1, since pairs have no weights: give matrix != 0",
      kind = "input"
    )
  }
  pairs
}

# The library's `options`, and its `table` of pairs if it needs one.
neighbours_of <- function(neighbours, id, rows) {
  if (inherits(neighbours, "formula")) {
    neighbours <- all.vars(neighbours)
  }
  if (is.null(neighbours) || is.character(neighbours) && is.null(dim(neighbours))) {
    if (length(neighbours) != 1 || !utils::file_test("-f", neighbours)) {
      return(list(options = list(neighbours = neighbours, id = id)))
    }
    file <- structure(list(path = path.expand(neighbours)), class = "nce_file")
    return(list(options = list(neighbours = NULL, id = id), table = file))
  }
  if (inherits(neighbours, "listw")) {
    fail("pairs have no weights: give the list's $neighbours")
  }
  if (length(dim(neighbours)) != 2 && !is.list(neighbours)) {
    fail("neighbours names a grid's columns, or is pairs, an adjacency matrix, a list or a file")
  }
  if (!identical(ncol(neighbours), 2L)) {
    neighbours <- (if (is.null(dim(neighbours))) listed_pairs else adjacent_pairs)(neighbours, rows)
    id <- NULL
  }
  list(
    options = list(neighbours = NULL, id = id %||% "none"),
    table = as_table(stats::setNames(as_frame(neighbours), c("from", "to")), "the neighbours")
  )
}
