/* The one declaration of every task's options. The command, Python, R and the manual read it, so a
 * new option is one row here, and a field of that name for the task to read. */
#ifndef NCE_OPTIONS_H
#define NCE_OPTIONS_H

#include <nce/context.h>

/* The columns are those of nce_option. */
/* clang-format off */
#define NCE_FIT_OPTIONS(X) \
    X(model, TEXT, "", "", "NAME", "gaussian, ica, ising, potts, mixed, rbm, vmf, fisher-bingham, torus or linear") \
    X(logp, TEXT, "", "", "FORMULA", "in the model's place, a log density without its Z") \
    X(params, LIST, "", "", "a=1,b=0", "its parameters, with start values; also arrays, such as h[x]=0,J[x,x]=0,P[x,x]=spd") \
    X(vector, LINES, "", "", "x=q1..q20", "a name for some columns, or if it is bare for all that are modelled, as in sum(i, x[i])") \
    X(bounds, LIST, "", "", "a>0", "bounds on parameters") \
    X(fix, LIST, "", "", "a=1", "parameters to hold at values") \
    X(neighbours, NAMES, "", "", "row,col|FILE", "the rows are cells, and neighbours at distance 1 in these columns; or a file lists pairs of rows") \
    X(id, TEXT, "", "", "COLUMN", "the column whose values that file lists, or none for row numbers") \
    X(pair, TEXT, "", "", "'J*y*other(y)'", "a term for each pair of neighbours; the formula is then each cell's own") \
    X(domain, LIST, "", "", "D", "real, positive, LOW..HIGH, circle, degrees, radians, binary, count, count:LOW..HIGH, real:LOW..HIGH, sphere or simplex; for mixed, ordinal or category too; also x=D,y=D") \
    X(inside, LIST, "", "", "CONDITION", "the region where the density lives") \
    X(given, NAMES, "", "", "X,Z", "the covariates of a regression, or none for a joint density") \
    X(linear, LINES, "", "", "'eta ~ x + z'", "linear predictors for the formula, whose columns are given") \
    X(right_censored, LIST, "", "", "died==0", "where this holds, the response is only known to be above its value") \
    X(left_censored, LIST, "", "", "'y<=0'", "where this holds, it is only known to be below") \
    X(letter_case, TEXT, "", "", "RULE", "ignore or keep, for categories that differ only in case") \
    X(units, COUNT, "", "", "N", "ICA's sources, or an RBM's hidden units") \
    X(sources, TEXT, "", "", "KIND", "ICA's densities: auto, the default; or the 2010 paper's laplace") \
    X(k, RANGE, "1", "", "K", "a mixture's size, or a range to choose it from") \
    X(method, TEXT, "auto", "", "NAME", "auto, mle, mcmle, nce, pl, graph, is, cd or sm") \
    X(steps, COUNT, "", "", "N", "for cd: the steps of each chain, 1 by default") \
    X(leapfrogs, COUNT, "", "", "N", "for cd: the leapfrogs in a step, 3 by default") \
    X(ridge, NUMBER, "", "=nan auto=inf", "L", "the penalty on squared parameters, or auto for the one that predicts best; by default none, unless the rows cannot settle them") \
    X(lasso, NUMBER, "", "auto=nan", "L", "the penalty that chooses a graph's edges, or auto") \
    X(reweight, NUMBER, "", "=nan none=0", "IDENTITY", "for potts: rows so alike share a weight; or none. An alignment takes 0.8") \
    X(se, TEXT, "sandwich", "", "KIND", "the standard errors: sandwich; or theorem3, also called hessian") \
    X(groups, TEXT, "", "", "COLUMN", "groups within which rows may be alike") \
    X(by, TEXT, "", "", "COLUMN", "fit a graph for each of its groups too, and test their differences") \
    X(sampling_weights, TEXT, "", "", "COLUMN", "weights that are no frequencies") \
    NCE_INFERENCE_OPTIONS(X) \
    NCE_COMPARE_OPTIONS(X)

#define NCE_INFERENCE_OPTIONS(X) \
    X(derive, LIST, "", "", "mean=a/b", "functions of the parameters to estimate") \
    X(test, LINES, "", "", "b=0,c=0", "hypotheses to test, each of one or more equations") \
    X(level, NUMBER, "0.95", "", "P", "the intervals' level") \
    X(covariance, FLAG, "no", "", "", "report the covariance matrix, however large") \
    X(check, FLAG, "yes", "", "", "test the data against the fit's own samples") \
    X(likelihood, FLAG, "yes", "", "", "find the log-likelihood of a lattice or a pattern")

#define NCE_POINTS_OPTIONS(X) \
    NCE_PATTERN_OPTIONS(X) \
    X(linear, LINES, "", "", "'eta ~ elev + grad'", "the log intensity, in x, y, the covariates and the marks; by default a constant") \
    X(pair, TEXT, "", "", "FORMULA", "in the interaction's place, a term for each pair within the range, in the distance d and the marks") \
    X(params, LIST, "", "", "a=-1", "its parameters, with start values") \
    X(bounds, LIST, "", "", "a<0", "bounds on parameters") \
    X(fix, LIST, "", "", "a=1", "parameters to hold at values") \
    X(letter_case, TEXT, "", "", "RULE", "ignore or keep, for categories that differ only in case") \
    X(method, TEXT, "auto", "", "NAME", "auto, for maximum likelihood; or pl") \
    NCE_INFERENCE_OPTIONS(X)

#define NCE_PATTERN_OPTIONS(X) \
    X(window, LIST, "", "", "0..96,0..100|FILE", "where points were looked for: a rectangle, or a polygon's corners") \
    X(interaction, LIST, "", "", "KIND", "strauss:R, hardcore:R, geyer:R,S or area:R; by default none") \
    X(range, POSITIVE, "", "", "R", "the farthest that a pair's formula reaches") \
    X(marks, TEXT, "", "", "COLUMN", "the points' types: each pair of them gets a Strauss coefficient, and by default each an intercept") \
    X(edge, TEXT, "border", "", "RULE", "border conditions on a margin of the interaction's reach, and a number on one so wide; free takes the pattern to end with its window")

#define NCE_COMPARE_OPTIONS(X) \
    X(columns, NAMES, "", "", "A,B", "the columns to model; by default the formula's, or else all measurements") \
    X(missing, TEXT, "", "", "RULE", "use, by default: a row counts by its observed cells; or drop, which leaves out incomplete rows") \
    X(weights, TEXT, "", "", "COLUMN", "each row's frequency") \
    X(noise, LIST, "", "", "NAMES", "auto, gaussian, uniform, gmm, ica or earlier fits; any asks for the method nce") \
    X(nu, POSITIVE, "", "", "RATIO", "noise rows for each data row; by default as many as are useful") \
    X(noise_log_density, TEXT, "", "", "COLUMN", "the log density of your own noise, in its rows and in the data") \
    X(restarts, COUNT, "", "", "R", "the number of starts; the default suits the model")

#define NCE_CLUSTER_OPTIONS(X) \
    X(k, RANGE, "", "=2 auto=1..inf labels=0", "K", "the number of clusters, a range to choose it from, auto, or labels for one to each class") \
    X(ask, COUNT, "", "", "N", "list so many rows whose labels would tell most") \
    X(method, TEXT, "nce", "", "NAME", "nce, or a baseline: gmm-diag, gmm-iso or kmeans") \
    X(rank, COUNT, "auto", "auto=0 full=inf", "R", "with a head, the principal axes that a cluster may use: auto, full or a number") \
    X(ridge, NUMBER, "", "=nan", "L", "with a head, the penalty: 0.5 by default, and 0 at full rank") \
    X(restarts, COUNT, "10", "", "R", "the starts of the baselines, and of a full-rank fit") \
    X(letter_case, TEXT, "", "", "RULE", "ignore or keep, for labels that differ only in case") \
    X(novel_classes, FLAG, "yes", "", "", "let neighbours decide the clusters that the head does not know")

#define NCE_STATES_OPTIONS(X) \
    X(channels, NAMES, "", "", "NAMES", "use only these, such as O1,O2,P*; by default those of the brain") \
    X(drop, NAMES, "", "", "NAMES", "leave these channels out") \
    X(band, INTERVAL, "auto", "auto=nan..nan none=0..inf", "LOW..HIGH", "the filter's band in hertz, or none; auto is 4..30") \
    X(scale, TEXT, "recording", "", "RULE", "recording brings each to one overall size, and none leaves them") \
    X(delays, COUNT, "3", "none=0", "N", "the time points on each side that are seen with a point, or none") \
    X(segment, POSITIVE, "", "", "SECONDS", "the length of a segment, 2 by default") \
    X(dimensions, COUNT, "64", "", "N", "the most that whitening keeps") \
    X(layers, COUNT, "2", "", "N", "the network's maxout layers") \
    X(components, COUNT, "20", "", "N", "the features that it learns") \
    X(epochs, COUNT, "", "", "N", "of training; about 30 by default") \
    X(smooth, NUMBER, "0", "", "SECONDS", "average the components over this long") \
    X(dwell, NUMBER, "auto", "auto=nan none=0", "SECONDS", "how long a state lasts: auto, a number, or none")

#define NCE_STATES_CLUSTERING_OPTIONS(X) \
    X(k, RANGE, "", "=2 auto=1..inf", "K", "the number of states, or a range to choose it from") \
    X(method, TEXT, "nce", "", "NAME", "nce, or a baseline: gmm-diag, gmm-iso or kmeans") \
    X(rank, COUNT, "full", "auto=0 full=inf", "R", "the principal axes that a state may use: auto, full or a number") \
    X(ridge, NUMBER, "", "=nan", "L", "the clustering's penalty, 1 by default") \
    X(restarts, COUNT, "10", "", "R", "the clustering's starts")

#define NCE_IMAGES_OPTIONS(X) \
    X(model, TEXT, "two-layer", "", "NAME", "two-layer or mrf") \
    X(patches, COUNT, "", "", "N", "how many to train on: 18,000,000, or for mrf 600,000") \
    X(patch_size, COUNT, "", "", "N", "a patch's side: 30, or for mrf 45") \
    X(units, COUNT, "", "", "N", "the number of filters: the dimensions, or for mrf 25") \
    X(dimensions, COUNT, "", "", "N", "for two-layer: those that whitening keeps, a quarter of the pixels") \
    X(layers, COUNT, "", "", "N", "for two-layer: 2, or 3") \
    X(filter_size, COUNT, "", "", "N", "for mrf: a filter's side, 7") \
    X(whitening_size, COUNT, "", "", "N", "for mrf: the whitening filter's side, an odd number, 9") \
    X(intensity, TEXT, "auto", "", "KIND", "log, for log(1 + v) of each grey value; plain; or auto, which is log for 16 bits")
/* clang-format on */

/** How an option's value is written. */
typedef enum nce_option_kind {
    NCE_OPTION_TEXT,     /**< Any text. */
    NCE_OPTION_LIST,     /**< Parts with commas between. */
    NCE_OPTION_NAMES,    /**< Likewise, where a name with a comma goes in backquotes. */
    NCE_OPTION_LINES,    /**< Parts with semicolons between. */
    NCE_OPTION_FLAG,     /**< "yes" or "no". */
    NCE_OPTION_COUNT,    /**< A whole number from 1 up. */
    NCE_OPTION_NUMBER,   /**< A number from 0 up. */
    NCE_OPTION_POSITIVE, /**< A number above 0. */
    NCE_OPTION_RANGE,    /**< A count, or two, as in "1..6". */
    NCE_OPTION_INTERVAL  /**< Two numbers, as in "0.5..40". */
} nce_option_kind;

/** One row of the tables above. */
typedef struct nce_option {
    const char *name; /**< As Python and R write it. The command has "-" for "_". */
    nce_option_kind kind;
    const char *initial; /**< The default; or "" if the task settles it. */
    const char *words;   /**< Those that stand for values, as in "auto=nan none=0". */
    const char *example; /**< What stands for the value in the command's help. */
    const char *meaning;
    size_t offset; /**< For the library's own use. */
} nce_option;

/**
 * Lists a task's options.
 *
 * @param task "fit", "points", "compare", "cluster", "states" or "images".
 * @return Static rows, up to one whose name is NULL.
 */
NCE_API const nce_option *nce_options_of(const char *task);

/**
 * Sets an option from its text, as the command does. The typed setters of each task do the same.
 *
 * @param options From nce_fit_options_new, or the like function of another task.
 * @param name That of one of its rows.
 * @param value The options keep this pointer, if the value is a text or a list.
 * @return NCE_ERROR_USAGE if there is no such option, or the value is not of its kind.
 */
NCE_API nce_status nce_set_option(nce_context *context, void *options, const char *name,
                                  const char *value);

/** How messages and warnings name an option. */
typedef enum nce_spelling {
    NCE_AS_COMMAND, /**< --sampling-weights w, which is the default. */
    NCE_AS_ARGUMENT /**< sampling_weights="w", as in Python and R. */
} nce_spelling;

/** Makes later messages and warnings name options as the caller writes them. */
NCE_API void nce_context_set_spelling(nce_context *self, nce_spelling spelling);

#endif
