# Patterns, windows and images, among them those of spatstat, which are plain lists.

# Columns without names are x and y, and perhaps the `others`.
located <- function(data, title, others = NULL) {
  if (!is.matrix(data) || all(c("x", "y") %in% colnames(data))) {
    return(as_frame(data))
  }
  if (!ncol(data) %in% (2 + 0:length(others))) {
    fail(title, " must be rows of x and y. Further columns need names", kind = "input")
  }
  stats::setNames(as.data.frame(data), c("x", "y", others)[seq_len(ncol(data))])
}

points_of <- function(data) {
  if (!inherits(data, "ppp")) {
    return(located(data, "the points"))
  }
  data <- unclass(data)
  frame <- data.frame(x = data$x, y = data$y)
  marks <- data[["marks"]]
  frame[if (is.data.frame(marks)) names(marks) else "marks"] <- marks
  frame
}

# Drawn points in the window of the pattern that was fitted.
as_pattern <- function(frame, window) {
  pattern <- list(window = window, n = nrow(frame), x = frame$x, y = frame$y, markformat = "none")
  if (ncol(frame) > 2) {
    pattern[c("markformat", "marks")] <- list("vector", frame[[3]])
  }
  structure(pattern, class = "ppp")
}

rectangle_text <- function(x, y) {
  if (!is.numeric(c(x, y)) || anyNA(c(x, y))) {
    fail("the sides of a window must be numbers")
  }
  list(text = paste0(listed(unname(x), ".."), ",", listed(unname(y), "..")))
}

ring_corners <- function(rings) {
  frames <- lapply(seq_along(rings), function(i) {
    ring <- if (is.matrix(rings[[i]])) located(rings[[i]], "a ring") else rings[[i]]
    if (!is.list(ring) || !all(c("x", "y") %in% names(ring))) {
      fail("each ring of a window has corners with x and y")
    }
    data.frame(x = ring$x, y = ring$y, ring = i)
  })
  list(corners = do.call(rbind, frames))
}

owin_of <- function(window) {
  switch(window$type,
    rectangle = rectangle_text(window$xrange, window$yrange),
    polygonal = ring_corners(window$bdry),
    fail("the window is a mask of pixels: give spatstat's as.polygonal() of it as window")
  )
}

# A rectangle's `text`, or a polygon's `corners`.
window_of <- function(window) {
  if (is.null(window) || is.character(window)) {
    return(list(text = window))
  }
  if (inherits(window, "owin")) {
    return(owin_of(unclass(window)))
  }
  if (is.list(window) && all(vapply(window, function(x) is.list(x) || is.matrix(x), NA))) {
    return(ring_corners(window))
  }
  if (!is.matrix(window) && length(sides <- unlist(window)) == 4) {
    return(rectangle_text(sides[1:2], sides[3:4]))
  }
  if (!is.matrix(window) && !is.list(window)) {
    fail("window is c(left, right, bottom, top), the corners of a polygon, or an owin")
  }
  list(corners = located(window, "the window's corners", "ring"))
}

# The covariates as one frame. Of a list of images, it takes those that are `used`.
grid_of <- function(covariates, used) {
  if (inherits(covariates, "im")) {
    fail("an image needs a name, as in covariates = list(elev = image)")
  }
  is_image <- if (is.list(covariates)) vapply(covariates, inherits, NA, "im")
  if (!any(is_image)) {
    return(if (!is.null(covariates)) located(covariates, "the covariates"))
  }
  if (is.null(names(covariates))) {
    fail("each image needs a name, as in covariates = list(elev = image)")
  }
  chosen <- "." %in% used | names(covariates) %in% used
  if (!all(is_image[chosen])) {
    fail("the covariate ", names(which(chosen & !is_image))[1], " is no image")
  }
  pixels_of(lapply(unclass(covariates)[chosen], unclass))
}

# An image's matrix has a row for each y.
pixels_of <- function(images) {
  if (!length(images)) {
    return(NULL)
  }
  grid <- expand.grid(y = images[[1]]$yrow, x = images[[1]]$xcol, KEEP.OUT.ATTRS = FALSE)[2:1]
  axes <- c("xcol", "yrow")
  is_like <- function(own, first) {
    length(own) == length(first) && all(abs(own - first) <= 0.01 * min(diff(first), Inf))
  }
  for (name in names(images)) {
    if (!all(mapply(is_like, images[[name]][axes], images[[1]][axes]))) {
      fail(
        "the images ", names(images)[1], " and ", name, " have different pixels: spatstat's ",
        "harmonise() gives them the same",
        kind = "input"
      )
    }
    grid[[name]] <- `dim<-`(images[[name]]$v, NULL)
  }
  grid
}
