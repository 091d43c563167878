/* The one declaration of every entry that a result may hold. The entry `log_z` has the constant
 * name nce_key_log_z, which the compiler checks where it would let the text "log_z" pass. */
#ifndef NCE_ENTRIES_H
#define NCE_ENTRIES_H

/* The name, the nce_entry_type, whether a model file keeps it, and its meaning. */
/* clang-format off */
#define NCE_ENTRIES(X) \
    /* Any result */ \
    X(warnings, TEXTS, true, "what the user should know") \
    X(unsaved, TEXTS, false, "the warnings and entries that tell of the input, which a model file leaves out") \
    X(task, TEXT, true, "what made it: fit, lattice, points, network, cluster, images, states or checkpoint") \
    X(model, TEXT, true, "the model's name") \
    X(method, TEXT, true, "the method's name") \
    X(converged, FLAG, true, "whether the fit reached its minimum") \
    X(objective, NUMBER, true, "the loss without a penalty; for k-means, the sum of squares") \
    X(k, COUNT, true, "the number of components, clusters or states") \
    X(choices, NUMBERS, true, "each k that was tried, with its criterion") \
    X(rows, COUNT, true, "the rows that were fitted, with their frequencies") \
    X(columns, TEXTS, true, "the names of the columns that are used") \
    X(table_columns, COUNT, true, "the columns of the table that was given") \
    X(theta, NUMBERS, true, "the parameters, as the model takes them") \
    X(centre, NUMBERS, true, "what is subtracted from each row") \
    X(units, COUNT, true, "ICA's sources, hidden units or filters; 0 for the usual number") \
    /* nce_fit */ \
    X(parameters, TEXTS, true, "the names of a component's parameters") \
    X(estimates, NUMBERS, true, "k × parameters") \
    X(unshrunk, NUMBERS, true, "under a graph's ridge, the estimates without it, to which the errors, intervals, tests and edges belong") \
    X(standard_errors, NUMBERS, true, "k × parameters") \
    X(lower, NUMBERS, true, "the lower ends of the intervals, of the estimates or of predicted responses") \
    X(upper, NUMBERS, true, "the upper ends of the intervals") \
    X(p_values, NUMBERS, true, "for the hypothesis that each is 0") \
    X(error_df, NUMBER, true, "the degrees of freedom of the errors, or in a regression the most that any has; none for the normal") \
    X(parameter_df, NUMBERS, true, "in a regression, those of each estimate") \
    X(residual_df, NUMBER, true, "in a regression with a spread or a shape, the rows less the other parameters") \
    X(covariance_root, NUMBERS, true, "in a regression, a root of the covariance that the model implies") \
    X(leverages, NUMBERS, false, "each influential row's or group's share of the information, which gives the degrees of freedom of tests") \
    X(level, NUMBER, true, "the level of the intervals") \
    X(covariance, NUMBERS, true, "of all the estimates; of over 500, only if it was asked for") \
    X(weights, NUMBERS, true, "each component's weight") \
    X(weight_se, NUMBERS, true, "their standard errors, in a mixture") \
    X(log_z, NUMBER, true, "log Z; 0 for a mixture as a whole") \
    X(log_z_se, NUMBER, true, "its standard error") \
    X(log_z_bounds, NUMBERS, true, "the lower and the upper value from the two ways of annealing") \
    X(component_log_z, NUMBERS, true, "each component's log Z, in a mixture") \
    X(component_log_z_se, NUMBERS, true, "their standard errors") \
    X(normalizable, FLAG, true, "whether the density has a Z") \
    X(normalizer, TEXT, true, "how Z was found, unless by the noise") \
    X(log_likelihood, NUMBER, true, "by the estimated Z") \
    X(log_likelihood_se, NUMBER, true, "the error that the noise adds to it") \
    X(ncic1, NUMBER, true, "the first noise-contrastive information criterion") \
    X(ncic2, NUMBER, true, "the second, which takes the model to be true") \
    X(aic, NUMBER, true, "Akaike's criterion") \
    X(bic, NUMBER, true, "Schwarz's criterion") \
    X(check_statistic, NUMBER, true, "the χ² that tells the data from the model's own samples") \
    X(check_df, COUNT, true, "its degrees of freedom") \
    X(check_p, NUMBER, true, "its p-value") \
    X(check_remark, TEXT, true, "where they differ most, or why there is no check") \
    X(derived, TEXTS, true, "the names of quantities derived from the parameters") \
    X(derived_values, NUMBERS, true, "for each: its estimate, its standard error, and the ends of its interval") \
    X(derived_df, NUMBERS, true, "the degrees of freedom of each") \
    X(tests, TEXTS, true, "the hypotheses that were tested") \
    X(test_values, NUMBERS, true, "for each: df, Wald's statistic and its p, the likelihood ratio and its p") \
    X(has_likelihood_ratio, FLAG, true, "whether the likelihood may be set against that of a nested model") \
    X(groups, COUNT, true, "the groups within which rows may be alike") \
    X(free_parameters, NUMBER, true, "those of all components and their weights, without any that repeat others; under a ridge, their effective number") \
    X(rows_left_out, COUNT, true, "the rows that a missing value kept out") \
    X(missing, TEXT, true, "the rule for missing cells, if one was given") \
    X(incomplete_rows, COUNT, true, "the rows that count by their observed cells") \
    X(missing_cells, COUNT, true, "the gaps in those") \
    X(censored_rows, COUNT, true, "the rows whose response was censored") \
    X(ridge, NUMBER, true, "the penalty on squared parameters") \
    X(ridge_tails, NUMBER, true, "κ, if the penalty on a coupling J is κ log(1 + ridge · J² / κ)") \
    X(source_densities, TEXTS, true, "the density that each of ICA's sources was given") \
    X(lasso, NUMBER, true, "the penalty that chose the edges") \
    X(edges, NUMBERS, true, "of a pairwise model, strongest first: two columns' numbers, the strength, its standard error and p") \
    X(by_column, TEXT, true, "the column whose groups' graphs were compared") \
    X(by_groups, TEXTS, true, "those groups") \
    X(by_rows, NUMBERS, true, "the rows of each") \
    X(by_edges, NUMBERS, true, "each group's edges: two columns' numbers, the group's, the strength, its standard error and p, and the p of no difference between the groups") \
    X(by_p, NUMBER, true, "the p of no difference in any edge") \
    X(reweight, NUMBER, true, "the identity above which rows share their weight") \
    X(unweighted_rows, COUNT, true, "the rows that were so weighted") \
    X(noise, TEXTS, true, "the name of each noise") \
    X(noise_rows, COUNT, true, "the rows of noise within the domain") \
    X(monte_carlo_error, NUMBER, true, "that the chains leave in the estimates, in standard errors") \
    X(effective_sample_size, NUMBER, true, "of the importance weights, for is") \
    X(updates, COUNT, true, "the steps that cd or a network took") \
    X(step_size, NUMBER, true, "of its chains") \
    X(acceptance, NUMBER, true, "the share of their moves that were accepted") \
    X(logp, TEXT, true, "the formula") \
    X(params, TEXT, true, "its parameters, as they were given") \
    X(vector, TEXT, true, "its vectors, with their columns") \
    X(bounds, TEXT, true, "their bounds, as they were given") \
    X(domain, TEXT, true, "the domain that was given, with columns of two words declared binary") \
    X(inside, TEXT, true, "the region") \
    X(given, TEXTS, true, "the last of the columns, given which the density is of the others") \
    X(linear, TEXT, true, "the linear predictors, with semicolons between") \
    X(fix, TEXT, true, "the parameters that were held, with their values") \
    X(right_censored, TEXT, true, "the condition under which a response is above its value") \
    X(left_censored, TEXT, true, "and that under which it is below") \
    X(letter_case, TEXT, true, "ignore or keep, if that was given") \
    X(aliases, NUMBERS, true, "for each aliased coefficient, the sum of the design's columns that is 0 in every fitted row") \
    X(knots, NUMBERS, true, "what the data settled of each ns and poly, in turn") \
    X(groups_column, TEXT, true, "the column of groups") \
    X(sampling_weights_column, TEXT, true, "the column of sampling weights") \
    X(weights_column, TEXT, true, "the column of frequencies") \
    X(domains, TEXTS, true, "each column's domain") \
    X(limits, NUMBERS, true, "its two ends, or a binary column's two values") \
    X(levels, TEXTS, true, "each column's words for 0 and 1, if any column holds words") \
    X(categories, TEXTS, true, "those of all columns, one after another") \
    X(category_counts, COUNTS, true, "how many each column has") \
    X(category_values, NUMBERS, true, "the number that stands for each in a formula") \
    X(alphabet, TEXT, true, "the letters of an alignment") \
    X(first_sequence, TEXT, true, "the alignment's first sequence, with small letters for the residues that have no column") \
    X(first_residue, COUNT, true, "the number of its first residue, unless the columns are numbered by their places") \
    X(aligned_columns, COUNTS, true, "each column's place in the alignment, from 1") \
    X(scales, NUMBERS, true, "each response's rough centre, spread and extent, which guide a quadrature") \
    X(transform, NUMBERS, true, "the matrix that takes a centred row to the model's coordinates") \
    X(origins, NUMBERS, true, "clusters of the data, from which the chains of nce_sample start") \
    X(relaxation, COUNT, true, "the steps that the fit's chains took for each independent draw") \
    X(proposal, NUMBERS, true, "in older files, a noise in their place") \
    X(base_fields, NUMBERS, true, "or the independent columns from which it anneals them") \
    /* nce_fit, of a network */ \
    X(base_normals, NUMBERS, true, "the mixture that the network multiplies: each normal's natural parameters, and its weight") \
    X(network_share, NUMBER, true, "the factor on the network's output") \
    X(network_cap, NUMBER, true, "the most that the output counts as") \
    X(network_probes, NUMBERS, true, "its outputs on some fixed rows, by which it is known again") \
    X(held_out_rows, COUNT, true, "the rows that chose when to stop") \
    X(held_out_log_density, NUMBER, true, "their mean log density") \
    X(network_gain, NUMBER, true, "what the network adds to that") \
    X(bulk_normal, NUMBERS, true, "one wide normal, which measures the distance from the bulk of the rows") \
    X(density_levels, NUMBERS, true, "log densities of standardized rows, each with the share of held-out rows that is as low") \
    X(bulk_levels, NUMBERS, true, "the same under that normal") \
    /* nce_fit, of a lattice, and nce_fit_points */ \
    X(pair, TEXT, true, "the term for each pair of neighbours") \
    X(neighbours, TEXT, true, "the columns of a grid's coordinates") \
    X(neighbour_rows, COUNTS, true, "or else each pair of rows, from 0") \
    X(ids, TEXTS, true, "those rows' values in the column `id`") \
    X(id, TEXT, true, "the column by which neighbours were listed") \
    X(table_rows, COUNT, true, "the rows of the table that they were listed for") \
    X(pairs, COUNT, true, "the pairs of neighbours") \
    X(interaction, TEXT, true, "of points, as it was given") \
    X(range, NUMBER, true, "the farthest that a pair's formula reaches") \
    X(marks, TEXT, true, "the column of the points' types") \
    X(mark_values, TEXTS, true, "those types") \
    X(has_grid, FLAG, true, "whether the model needs its grid of covariates") \
    X(by_marks, FLAG, true, "whether each pair of types has a Strauss coefficient") \
    X(window, NUMBERS, true, "each corner's x and y, and the number of its ring") \
    X(window_area, NUMBER, true, "the area in which points are modelled") \
    X(edge, TEXT, true, "border or free") \
    X(margin, NUMBER, true, "the width of the margin on which the fit conditions") \
    X(margin_points, COUNT, true, "the points in it, which `rows` leaves out") \
    X(data_map, NUMBERS, false, "each point's or cell's x and y, and its mark or value; for areas, x is their neighbours' mean") \
    X(map_axes, TEXTS, false, "the names of those x and y") \
    X(simulated_map, NUMBERS, false, "the same for one draw from the fit") \
    X(envelope, NUMBERS, false, "for each distance r: r, the data's L(r), and the lower end, mean and upper end of the simulations'") \
    X(simulations, COUNT, true, "those among which the check of fit ranks the data") \
    /* nce_compare */ \
    X(criterion, TEXT, false, "the entry by which the models rank") \
    /* nce_sample */ \
    X(values, NUMBERS, false, "the rows that were drawn; of categories, their numbers from 0") \
    X(sampler, TEXT, false, "exact, or chains") \
    /* nce_cluster */ \
    X(sizes, COUNTS, true, "the rows in each cluster") \
    X(estimated_errors, NUMBER, true, "the sum over rows of 1 − the largest posterior") \
    X(cluster_errors, NUMBERS, true, "the same for each cluster") \
    X(nearest_classes, TEXTS, true, "for each cluster, the head's likeliest classes") \
    X(nearest_shares, NUMBERS, true, "their mean posterior there") \
    X(novel_classes, COUNT, true, "the clusters that the head does not know") \
    X(ranks, COUNTS, true, "the ranks of the head's fit") \
    X(scale, NUMBER, true, "what multiplies a centred row") \
    X(lines, NUMBERS, true, "the rule that assigns a scaled row") \
    X(head, NUMBERS, true, "the head, where the rule needs it") \
    X(blends, NUMBERS, true, "the weight of each of its classes in each cluster") \
    X(centres, NUMBERS, true, "each cluster's centre, among the scaled rows") \
    X(typical_distances, NUMBERS, true, "quantiles of the fitted rows' squared distance to the nearest centre") \
    X(view, NUMBERS, true, "the two lines that give the rows' principal plane") \
    X(prototypes, NUMBERS, true, "in place of `lines`: means of neighbouring rows, along the next") \
    X(prototype_axes, NUMBERS, true, "directions, each with the coordinate that counts as 0") \
    X(prototype_shares, NUMBERS, true, "prototypes × k: the mean posterior of their rows") \
    X(by_angle, FLAG, true, "a row is divided by its length before it meets the prototypes") \
    X(tree, COUNTS, true, "the pairs that join, in order; the first join is cluster k, and so on") \
    X(cluster_names, TEXTS, true, "each cluster's label; in a prediction, else its keywords") \
    X(labelled, COUNTS, false, "the rows that had labels, each with its cluster") \
    X(label_errors, COUNT, true, "those of them that the others' labels put in a wrong cluster") \
    X(labels_checked, COUNT, true, "out of so many") \
    X(errors_interval, NUMBERS, true, "a 95% interval for the errors, from those") \
    X(ask, COUNTS, false, "the rows whose labels would tell most") \
    /* Predictions */ \
    X(log_density, NUMBERS, false, "of each row or picture") \
    X(mean_log_density, NUMBER, false, "their mean") \
    X(mutants, TEXTS, false, "the mutants that were scored") \
    X(log_density_change, NUMBERS, false, "from an alignment's first sequence to each of them") \
    X(mean, NUMBERS, false, "rows × responses: their means under a regression") \
    X(probabilities, NUMBERS, false, "rows × categories, in the place of the mean of a categorical response") \
    X(variance, NUMBERS, false, "rows × responses: their variances, unless they are angles") \
    X(sources, NUMBERS, false, "rows × ICA's sources") \
    X(residuals, NUMBERS, false, "rows × responses: quantile residuals") \
    X(scores, NUMBERS, false, "rows × parameters: the derivatives of each row's log-likelihood") \
    X(information, NUMBERS, false, "minus the second derivatives of their sum") \
    X(deviance, NUMBERS, false, "twice what each row would gain with a first linear predictor of its own") \
    X(cluster, COUNTS, false, "each row's likeliest cluster") \
    X(posterior, NUMBERS, false, "rows × k") \
    X(anomaly, NUMBERS, false, "under a network, minus the log of the share of held-out rows that are as unusual") \
    X(outlier, NUMBERS, false, "the share of the fitted rows that are more typical than each row") \
    X(view_x, NUMBERS, false, "each row's place across the principal plane") \
    X(view_y, NUMBERS, false, "and up it") \
    X(map, NUMBERS, false, "rows × 2: their places on the map, from nce_map") \
    X(files, TEXTS, false, "the name of each picture or row") \
    X(keywords, TEXTS, false, "for each cluster, from nce_describe_texts") \
    X(examples, TEXTS, false, "each cluster's typical texts") \
    X(doubtful, TEXTS, false, "its least certain texts") \
    /* nce_confusion */ \
    X(labels, TEXTS, false, "the true labels") \
    X(counts, COUNTS, false, "labels × clusters") \
    X(matches, COUNTS, false, "the cluster of each label") \
    X(errors, COUNT, false, "the rows that are in another") \
    /* nce_images */ \
    X(filters, NUMBERS, true, "filters × pixels") \
    X(norms, NUMBERS, true, "the lengths of the filters, among whitened pixels") \
    X(thresholds, NUMBERS, true, "of the units") \
    X(pooling, NUMBERS, true, "the second layer's weights") \
    X(layers, COUNT, true, "of the network") \
    X(intensity, TEXT, true, "auto, log or plain") \
    X(patch_size, COUNT, true, "the side of a patch") \
    X(filter_size, COUNT, true, "the side of the field's filters") \
    X(whitening_size, COUNT, true, "the side of its whitening filter") \
    X(dimensions, COUNT, true, "that whitening keeps") \
    X(whitening, NUMBERS, true, "the matrix or the filter that whitens") \
    X(variance_kept, NUMBER, true, "the share that it keeps") \
    X(correlation_left, NUMBER, true, "a typical error in the covariance of whitened pixels") \
    X(pictures, COUNT, true, "that trained the model") \
    X(holdout_pictures, COUNT, true, "that were held out") \
    X(patches, COUNT, true, "that were drawn") \
    X(training_objective, NUMBER, true, "J on the training pictures") \
    X(holdout_objective, NUMBER, true, "J on the others") \
    X(run, TEXT, true, "in a checkpoint, what tells its run from another") \
    X(course, NUMBERS, true, "how far that run has come") \
    X(means, NUMBERS, true, "its optimizer's running means") \
    /* nce_states */ \
    X(channels, TEXTS, true, "that are used") \
    X(dropped_channels, TEXTS, true, "that are not") \
    X(channel_units, TEXTS, true, "the unit of each used one") \
    X(channel_centres, NUMBERS, true, "what is subtracted from it") \
    X(channel_gains, NUMBERS, true, "what then multiplies it") \
    X(band_low, NUMBER, true, "the band's lower edge, in hertz") \
    X(band_high, NUMBER, true, "its upper edge") \
    X(rate, NUMBER, true, "the working rate, in hertz") \
    X(signal_rank, COUNT, true, "the rank of the filtered channels") \
    X(segments, COUNT, true, "that the network tells apart") \
    X(segment_seconds, NUMBER, true, "their length") \
    X(components, COUNT, true, "the network's outputs") \
    X(network, NUMBERS, true, "its weights") \
    X(epochs, NUMBER, true, "for which it was trained") \
    X(segment_accuracy, NUMBER, true, "how often it names the segment of a held-out point") \
    X(chance_accuracy, NUMBER, true, "the longest segment's share") \
    X(smooth_seconds, NUMBER, true, "the length of the components' moving mean") \
    X(spiky_sources, COUNT, true, "the sources of rare, brief spikes that were taken out") \
    X(scaled, FLAG, true, "whether each recording is brought to one overall size") \
    X(delays, COUNT, true, "the time points on each side that are seen with a point") \
    X(delay_axes, NUMBERS, true, "a row for each dimension that they add") \
    X(state_filters, NUMBERS, true, "a row for each filter: its state, the weight of its square, and its direction") \
    X(state_levels, NUMBERS, true, "what each state adds to its filters' sum") \
    X(carry_over, NUMBER, true, "by how many standard deviations the states beat surrogates, on stretches that the fit did not see") \
    X(chain, NUMBERS, true, "the states' shares, and then for each its chances of the next point's state") \
    X(alike_points, NUMBER, true, "how many neighbouring points count as one") \
    X(softening, NUMBER, true, "the power to which the chain's posterior is raised") \
    /* nce_predict_states */ \
    X(time, NUMBERS, false, "of each sample, in seconds") \
    X(features, NUMBERS, false, "its components, if they were asked for") \
    X(recordings, TEXTS, false, "the name of each recording") \
    X(samples, COUNTS, false, "its samples") \
    X(rates, NUMBERS, false, "its rate") \
    X(left_out, COUNTS, false, "its samples with no state") \
    X(shares, NUMBERS, false, "of the states, for each recording and then for all") \
    X(dwell_seconds, NUMBERS, false, "their mean length, likewise") \
    X(switching_rates, NUMBERS, false, "their visits in a second, likewise") \
    X(only_in, NUMBERS, false, "for each state, the one recording of several in which it lives, or NaN") \
    X(transitions, COUNTS, false, "k rows of changes from one state to another, likewise") \
    X(entropy, NUMBERS, false, "of the shares in bits, likewise") \
    X(lag1_correlation, NUMBERS, false, "of the posterior with itself one step earlier, likewise") \
    X(power, NUMBERS, false, "k × channels: each state's mean square within the band, in the channels' units") \
    X(frequencies, NUMBERS, false, "in hertz, across the band") \
    X(spectra, NUMBERS, false, "k × frequencies: power for each hertz, as a share of the whole recording's") \
    /* Lists of files, names and texts */ \
    X(skipped, COUNT, false, "the files in a folder that are no pictures") \
    X(names, TEXTS, false, "a name for each row") \
    X(paths, TEXTS, false, "the file that each name stands for") \
    X(texts, TEXTS, false, "a text for each row") \
    /* nce_info */ \
    X(version, TEXT, false, "the release") \
    X(kernels, TEXT, false, "the instruction set in use") \
    X(available_kernels, TEXTS, false, "those that this processor can run") \
    X(blas, TEXT, false, "the BLAS library") \
    X(blas_threading, TEXT, false, "how it uses threads") \
    X(threads, COUNT, false, "that a task would use")
/* clang-format on */

#define NCE_DECLARE_KEY(name, type, saved, meaning) static const char nce_key_##name[] = #name;
NCE_ENTRIES(NCE_DECLARE_KEY)

#endif
