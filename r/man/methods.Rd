\name{predict.nce_fit}
\alias{predict.nce_fit}
\alias{simulate.nce_fit}
\alias{anova.nce_fit}
\alias{plot.nce_fit}
\title{Methods for a Fit}
\description{
Beside these, a fit has \code{print}, \code{summary}, \code{coef}, \code{vcov}, \code{confint},
\code{logLik}, \code{AIC}, \code{BIC}, \code{nobs}, \code{fitted}, \code{residuals} and
\code{update}, and broom's \code{tidy} and \code{glance}. A dot in \code{update(fit, eta ~ . + age)} stands for the old terms. The intervals are Wald's. The residuals
are quantile residuals, which are standard normal under the model.
}
\usage{
\method{predict}{nce_fit}(object, newdata = NULL, type = NULL, interval = "none", ...)
\method{simulate}{nce_fit}(object, nsim = 1, seed = NULL, newdata = NULL, n = NULL, ...)
\method{anova}{nce_fit}(object, ..., test = "Chisq")
\method{plot}{nce_fit}(x, newdata = NULL, file = NULL, ...)
}
\arguments{
  \item{object, x}{A result of \code{\link{nce}} or \code{\link{read_nce}}.}
  \item{newdata}{Rows; by default those of the fit. A row that lacks a needed value gets \code{NA}.}
  \item{type}{\code{"response"}, a regression's mean and its default; \code{"log_density"}, the
    default otherwise; \code{"residuals"}; a mixture's \code{"posterior"} or \code{"cluster"},
    from 1; or ICA's \code{"sources"}.}
  \item{interval}{\code{"prediction"} adds the ends between which a response should lie, at the
    fit's \code{level}.}
  \item{nsim, n}{The number of sets to draw, and the rows in each. A regression draws a response
    for each row of \code{newdata}.}
  \item{seed}{As for \code{\link{nce}}.}
  \item{test}{The only test, which may also be called \code{"LRT"}.}
  \item{file}{A \file{.png} or \file{.svg} file to write, in place of drawing on the device.}
  \item{...}{For \code{anova}, further fits, each nested in the next or the next in it.}
}
\value{
\code{predict} gives a vector or a matrix. \code{simulate} gives a data frame with a column for
each set, which is itself a data frame if the model has several columns. \code{anova} gives Wald's
test of each term of one fit, and likelihood ratio tests of several.
}
\examples{
poisson <- nce(~ breaks * eta - nu * lfactorial(breaks), warpbreaks, params = c(nu = 1),
               fix = c(nu = 1), linear = eta ~ wool + tension, domain = "count")
free <- update(poisson, fix = NULL)
anova(poisson, free)
predict(free, data.frame(wool = "A", tension = "H"), interval = "prediction")
head(simulate(free, 2))
plot(free)
}
