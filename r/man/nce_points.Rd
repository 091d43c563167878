\name{nce_points}
\alias{nce_points}
\alias{predict.nce_points}
\alias{simulate.nce_points}
\title{Fit a Pattern of Points}
\description{
Fits a Poisson or Gibbs process to one pattern by maximum likelihood, and gives standard errors, the
log-likelihood and a check of fit. It takes the objects of spatstat, but does not need that package.
}
\usage{
nce_points(data, linear = NULL, interaction = NULL, window = NULL, covariates = NULL,
           marks = NULL, pair = NULL, range = NULL, params = NULL, bounds = NULL,
           fix = NULL, edge = "border", method = "auto", level = 0.95, check = TRUE,
           likelihood = TRUE, derive = NULL, test = NULL, seed = NULL, threads = NULL,
           ...)
\method{predict}{nce_points}(object, newdata = NULL, type = "response", ...)
\method{simulate}{nce_points}(object, nsim = 1, seed = NULL, covariates = NULL, ...)
}
\arguments{
  \item{data}{A data frame with \code{x} and \code{y}, a matrix of two columns, or a \code{ppp}.}
  \item{linear}{The log intensity, such as \code{~ elev + grad}, in \code{x}, \code{y}, the
    covariates and the marks. Its coefficients are \code{eta[elev]} and so on.}
  \item{interaction}{\code{"strauss:R"}, \code{"hardcore:R"}, \code{"geyer:R,S"} or
    \code{"area:R"}, with numbers for R and S. Without one, the process is Poisson.}
  \item{window}{Where points were looked for: \code{c(left, right, bottom, top)}; a polygon's
    corners, as a data frame or a matrix; a list of such rings, where one within another is a hole;
    or an \code{owin} that is no mask. The default is that of a \code{ppp}.}
  \item{covariates}{A data frame with the \code{x} and \code{y} of a regular grid and the values
    there, or a named list of \code{im} with the same pixels. For \code{simulate}, the default is
    those of the fit, which a model file does not hold.}
  \item{marks}{A column, or a type for each point, which is then called \code{marks}. Each pair of types
    gets a Strauss coefficient, and without \code{linear} each type an intercept. The default is the marks of a
    \code{ppp} if they are a factor; others are ignored.}
  \item{pair, range, params}{In the place of \code{interaction}: a term for each pair of points, in
    their distance \code{d} and the marks, such as \code{~ a * (1 - d / 7)}; the farthest that it
    reaches; and its parameters with their start values.}
  \item{edge}{\code{"border"} conditions on a margin of the interaction's reach, and a number on one
    so wide. \code{"free"} takes the pattern to end with its window.}
  \item{method}{\code{"auto"}, for maximum likelihood; or \code{"pl"}, for the pseudo-likelihood,
    which gives no errors.}
  \item{check, likelihood}{Whether to set the data among the model's simulations, and whether to
    find the log-likelihood.}
  \item{bounds, fix, level, derive, test, seed, threads}{As for \code{\link{nce}}.}
  \item{...}{For \code{nce_points}, any other option of the command \code{nce points}.}
  \item{object}{A result of \code{nce_points} or \code{\link{read_nce}}.}
  \item{newdata}{Places with their covariates and marks, or a list of \code{im}. The default is the
    grid of covariates, or without one the points. A grid has no marks, so a model with both needs
    \code{newdata}.}
  \item{type}{\code{"response"} for the intensity, or \code{"link"} for its log.}
  \item{nsim}{The number of patterns to draw.}
}
\value{
A fit of the classes \code{nce_points} and \code{nce_fit}, with the methods that
\link[=predict.nce_lattice]{a lattice} has. \code{nobs} leaves out the points in the margin. Fits
with different margins do not compare, so \code{anova} refuses them, and so do \code{AIC} and
\code{BIC} if they are given several.

\code{predict} gives a Poisson process's intensity for each row. \code{simulate} gives a list of
data frames, or of \code{ppp} if the window was an \code{owin}.
}
\examples{
trees <- data.frame(x = 10 * sqrt(runif(100)), y = runif(100, 0, 10))
fit <- nce_points(trees, ~ x, window = c(0, 10, 0, 10))
summary(fit)
predict(fit, data.frame(x = c(1, 9), y = 5))
head(simulate(fit)[[1]])
}
