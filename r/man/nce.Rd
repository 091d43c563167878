\name{nce}
\alias{nce}
\title{Fit a Density or a Regression Without Its Normalizing Constant}
\description{
Fits a log density that is known only up to its constant Z, and gives the estimates and log Z with
standard errors. A formula is fitted by maximum likelihood wherever Z can be found. Other
models are set against their own samples, which gives nearly the same, unless \code{method} says otherwise.
}
\usage{
nce(model, data, params = NULL, domain = NULL, linear = NULL, given = NULL,
    columns = NULL, bounds = NULL, fix = NULL, inside = NULL, weights = NULL,
    sampling_weights = NULL, groups = NULL, k = 1, lasso = NULL, ridge = NULL,
    units = NULL, sources = NULL, method = "auto", noise = NULL, nu = NULL,
    restarts = NULL, se = "sandwich", level = 0.95, covariance = FALSE, check = TRUE,
    derive = NULL, test = NULL, seed = NULL, threads = NULL, noise_rows = NULL,
    device = "cpu", right_censored = NULL, left_censored = NULL, letter_case = NULL,
    by = NULL, neighbours = NULL, pair = NULL, id = NULL, ...)
}
\arguments{
  \item{model}{The log density as a one-sided formula or a function; or one of \code{"gaussian"},
    \code{"ica"}, \code{"ising"}, \code{"potts"}, \code{"mixed"}, \code{"rbm"}, \code{"vmf"},
    \code{"fisher-bingham"}, \code{"torus"} and \code{"linear"}. For a censored response, the
    formula may have \code{Surv(time, status)} on its left.}
  \item{data}{A data frame or a matrix; or a vector, which is the column \code{x}. Rows with
    \code{NA} in a column that is used are left out, with a warning. For \code{"potts"}, it may
    be the path of an alignment.}
  \item{params}{Each parameter with its start value, as in \code{c(a = 1, b = 1)}. For a function,
    a list may hold vectors. A formula may have arrays, as in
    \code{list("h[x]" = 0, "P[x,x]" = "spd")}, where \code{vector = "x"} names all the columns, or
    \code{vector = c(x = "q1..q20")} some. It then takes sums and named parts, as in
    \code{~ {q = sum(i, h[i] * x[i]); -q^2}}.}
  \item{domain}{Where the density lives: \code{"real"}, \code{"positive"}, \code{"count"},
    \code{"binary"}, \code{"circle"}, \code{"degrees"}, \code{"sphere"} or a range such as
    \code{"0..1"}. A named vector gives one for each column.}
  \item{linear}{A linear predictor that the formula names, such as \code{eta ~ age * sex}, or a
    list of them. The right side is that of \code{\link{lm}}.}
  \item{given}{The names of a regression's other covariates.}
  \item{columns}{The names of the columns to model. The default is those that the formula names,
    or else all that hold measurements.}
  \item{bounds}{Comparisons of parameters with numbers, such as \code{"a>0, 0<p<=1"}.}
  \item{fix}{Parameters to hold at values, such as \code{c(nu = 1)}.}
  \item{inside}{Conditions on the columns, such as \code{"x+y<1"}, outside which the density is 0.}
  \item{weights, sampling_weights, groups}{A column, or a value for each row: frequencies; weights
    that are no frequencies; and labels of groups within which rows may be alike.}
  \item{by}{Likewise, labels of the groups whose graphs are compared: see
    \code{\link{nce_differences}}.}
  \item{k}{The number of components of a mixture, or a range to choose it from.}
  \item{lasso}{The penalty that chooses the edges of a graph, or \code{"auto"}.}
  \item{ridge}{The penalty on the squared parameters, or \code{"auto"} for the one that predicts best.}
  \item{units}{The number of ICA's sources, or of an RBM's hidden units.}
  \item{sources}{For ICA, \code{"auto"} or \code{"laplace"}.}
  \item{method}{\code{"auto"}, \code{"mle"}, \code{"mcmle"}, \code{"nce"}, \code{"pl"}, \code{"graph"}, \code{"is"},
    \code{"cd"} or \code{"sm"}.}
  \item{noise, nu}{The noise's name, an earlier fit, or a list of those; and its rows for each row
    of data.}
  \item{restarts}{The number of starts.}
  \item{se}{\code{"sandwich"}, which does not take the model to be true, and allows for small
    samples as HC2 and CR2 do; or \code{"hessian"}, which
    gives the standard errors of \code{\link{glm}}.}
  \item{level}{That of the intervals in the summary and in predictions.}
  \item{covariance}{Whether to keep the covariance matrix even of over 500 estimates.}
  \item{check}{Whether to test the data against the fitted model's own samples.}
  \item{derive, test}{Quantities such as \code{c(mean = "a/b")}, and hypotheses such as
    \code{"a=1, b=0"}, which the summary then shows.}
  \item{seed}{The command's \code{--seed}. By default R's generator draws it, so
    \code{\link{set.seed}} decides it.}
  \item{threads}{By default all cores. It never changes a result.}
  \item{noise_rows}{Noise that you have drawn yourself, with the column that
    \code{noise_log_density} names.}
  \item{device}{\code{"cpu"} or \code{"cuda"}.}
  \item{right_censored, left_censored}{A condition such as \code{died == 0}, where the response is
    only known to be above its value, or below it; or a \code{Surv()}.}
  \item{letter_case}{\code{"ignore"} or \code{"keep"}, for categories that differ only in case.}
  \item{neighbours}{Makes the rows the cells of a \link[=predict.nce_lattice]{lattice}. It is the
    columns of a grid's coordinates, as \code{c("row", "col")} or \code{~ row + col}; an adjacency
    matrix of 0 and 1, which may be sparse; a list of each row's neighbours, such as spdep's
    \code{nb}; or two columns of pairs, or the path of a file of them. With \code{"grid"},
    \code{data} is a matrix, which is \code{y}, or a named list of matrices.}
  \item{pair}{The term for each pair of neighbours, such as \code{~ J * y * other(y)}.
    \code{model} is then each cell's own term.}
  \item{id}{The column whose values the pairs list. By default they are row numbers.}
  \item{...}{Any other option of the command \code{nce fit}, with \code{_} for \code{-}, such as
    \code{reweight}, \code{steps} or \code{noise_log_density}.}
}
\details{
A formula may use numbers, \code{pi}, columns, parameters, single numbers of its environment,
arithmetic, comparisons, and \code{exp}, \code{expm1}, \code{log}, \code{log1p}, \code{sqrt},
\code{softplus}, \code{plogis}, \code{pnorm}, \code{erf}, \code{lgamma}, \code{lfactorial},
\code{abs}, \code{pmin}, \code{pmax}, \code{ifelse}, and the circular and hyperbolic functions.

A function gets a block of rows, as a vector or a matrix, and then the parameters by name. It
returns a value for each row. In a regression it gets the responses, and then the \code{given}
columns. It is slower than a formula.

A factor with two levels counts as 0 and 1, in the order of its levels, and so does a logical.
}
\value{An object of class \code{nce_fit}, for \link[=predict.nce_fit]{the usual methods}. Its
\code{entries} hold all that the library returned.}
\section{Conditions}{
Warnings have the class \code{nce_warning}. Errors have \code{nce_error}, and one of
\code{nce_usage_error}, \code{nce_input_error}, \code{nce_file_error}, \code{nce_memory_error} and
\code{nce_numeric_error}.
}
\references{Gutmann and Hyvärinen (2010), Noise-contrastive estimation: A new estimation principle
for unnormalized statistical models. AISTATS.}
\encoding{UTF-8}
\examples{
x <- rgamma(500, 3, 2)
nce(~ (a - 1) * log(x) - b * x, x, params = c(a = 1, b = 1), domain = "positive")

# A Conway-Maxwell-Poisson regression.
fit <- nce(~ breaks * eta - nu * lfactorial(breaks), warpbreaks, params = c(nu = 1),
           linear = eta ~ wool + tension, domain = "count")
summary(fit)
}
