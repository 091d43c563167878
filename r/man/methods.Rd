\name{predict.nce_fit}
\alias{predict.nce_fit}
\alias{simulate.nce_fit}
\alias{anova.nce_fit}
\alias{plot.nce_fit}
\alias{residuals.nce_fit}
\alias{drop1.nce_fit}
\title{Methods for a Fit}
\description{
Beside these, a fit has \code{print}, \code{summary}, \code{coef}, \code{vcov}, \code{confint},
\code{logLik}, \code{AIC}, \code{BIC}, \code{nobs}, \code{fitted}, \code{residuals} and
\code{update}, and broom's \code{tidy}, \code{glance} and \code{augment}. A dot in
\code{update(fit, eta ~ . + age)} stands for the old terms. The intervals are Wald's, by Student's t.

A regression with a linear predictor also has \code{formula}, \code{terms}, \code{model.frame},
\code{model.matrix}, \code{hatvalues}, \code{df.residual}, \code{extractAIC} and \code{deviance},
and works with the packages emmeans and sandwich. They take the first linear predictor, and
\code{formula}, \code{model.frame}, \code{model.matrix} and \code{emmeans} another as
\code{predictor = "name"}. The deviance is twice the gain of a predictor for each row, with the other
parameters held: that of \code{\link{glm}} for Poisson and binomial responses, and the scaled one
where there is a spread.
}
\usage{
\method{predict}{nce_fit}(object, newdata = NULL, type = NULL, interval = "none",
        se.fit = FALSE, level = NULL, ...)
\method{residuals}{nce_fit}(object, newdata = NULL, type = "quantile", ...)
\method{drop1}{nce_fit}(object, scope, test = "none", k = 2, ...)
\method{simulate}{nce_fit}(object, nsim = 1, seed = NULL, newdata = NULL, n = NULL, ...)
\method{anova}{nce_fit}(object, ..., test = "Chisq")
\method{plot}{nce_fit}(x, newdata = NULL, file = NULL, ...)
}
\arguments{
  \item{object, x}{A result of \code{\link{nce}} or \code{\link{read_nce}}.}
  \item{newdata}{Rows; by default those of the fit. A row that lacks a needed value gets \code{NA}.}
  \item{type}{\code{"response"}, a regression's mean and its default; \code{"link"}, its first
    linear predictor; \code{"log_density"}, the
    default otherwise; \code{"residuals"}; a mixture's \code{"posterior"} or \code{"cluster"},
    from 1; or ICA's \code{"sources"}. Residuals are of the type \code{"quantile"}, which is standard
    normal under the model, \code{"response"}, \code{"pearson"} or \code{"deviance"}.}
  \item{interval, level}{\code{"prediction"} adds the ends between which a response should lie, and
    \code{"confidence"} those for its mean; by default at the fit's \code{level}.}
  \item{se.fit}{Whether to give a list of \code{fit}, \code{se.fit} and \code{df}.}
  \item{scope, k}{As for \code{\link{drop1}}.}
  \item{nsim, n}{The number of sets to draw, and the rows in each. A regression draws a response
    for each row of \code{newdata}.}
  \item{seed}{As for \code{\link{nce}}.}
  \item{test}{\code{"Chisq"} or \code{"LRT"}, for the likelihood ratio. With a spread to estimate,
    its p is that of a linear model's F test.}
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
