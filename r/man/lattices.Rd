\name{predict.nce_lattice}
\alias{predict.nce_lattice}
\alias{simulate.nce_lattice}
\alias{plot.nce_field}
\title{Methods for a Lattice}
\description{
\code{\link{nce}} with \code{neighbours} and \code{pair} fits one lattice, in which a response of
\code{NA} is a missing cell. Beside these methods, the fit has \code{print}, \code{summary},
\code{coef}, \code{vcov}, \code{confint}, \code{logLik}, \code{AIC}, \code{BIC}, \code{nobs},
\code{update}, \code{anova}, \code{drop1}, \code{step}, \code{\link{nce_impute}}, and broom's
\code{tidy} and \code{glance}. The heading of a likelihood ratio gives its log-likelihoods' Monte
Carlo error. \code{deviance} is minus twice the log-likelihood. Fitted values, residuals,
emmeans and sandwich need independent rows, and are refused.
}
\usage{
\method{predict}{nce_lattice}(object, newdata = NULL, type = "response", ...)
\method{simulate}{nce_lattice}(object, nsim = 1, seed = NULL, newdata = NULL, ...)
\method{plot}{nce_field}(x, file = NULL, ...)
}
\arguments{
  \item{object, x}{A result of \code{\link{nce}} with \code{neighbours}; for \code{plot}, also of
    \code{\link{nce_points}}. A fit from \code{\link{read_nce}} has no plot.}
  \item{newdata}{The cells, in the form that \code{\link{nce}} took; by default those of the fit.}
  \item{type}{Only \code{"response"}.}
  \item{nsim}{The number of lattices to draw.}
  \item{seed}{As for \code{\link{nce}}.}
  \item{file}{A \file{.png} or \file{.svg} file to write, in place of drawing on the device.}
  \item{...}{Nothing.}
}
\value{
\code{predict} gives each missing cell's mean given the observed cells, which keep their values; or a
matrix of each category's probability. \code{simulate} gives a data frame with a row for each cell, and a column for each
lattice. The cells of a matrix keep R's order, so \code{matrix(predict(fit), nrow(y))} is a grid.
\code{plot} draws the map beside a simulation, and for points the L function with its envelope.
}
\examples{
y <- (volcano[seq(1, 87, 6), seq(1, 61, 6)] + rnorm(165, sd = 40) > 130) + 0
y[7:8, 5:6] <- NA
fit <- nce(~ h * (2 * y - 1), y, params = c(h = 0, J = 0), domain = "binary",
           neighbours = "grid", pair = ~ J * (2 * y - 1) * (2 * other(y) - 1))
summary(fit)
image(matrix(predict(fit), nrow(y)))
}
