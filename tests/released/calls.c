/* A call of each function that a release's manual names and own_model.c does not use, with the
 * argument types of that release. It is compiled and linked, and never run. */
#include <nce/io.h>
#include <nce/nce.h>
#include <nce/report.h>

nce_status configure(nce_context *context, nce_fit_options *options, void *user,
                     void (*density)(void *, const double *, const double *, size_t, size_t,
                                     double *, double *),
                     void (*monitor)(void *, const double *, size_t), nce_exchange_fn exchange)
{
    nce_context_cancel(context);
    nce_context_set_block_rows(context, 1024);
    nce_context_set_function(context, density, user);
    nce_context_set_ranks(context, 0, 2, exchange, user);
    nce_fit_set_differences(options, true);
    nce_fit_set_monitor(options, monitor, user);
    return nce_context_set_device(context, "cuda");
}

bool on_tables(nce_context *context, const nce_fit_options *options,
               const nce_cluster_options *clustering, const nce_table *data, const nce_result *fit,
               nce_result **out)
{
    return nce_info(context, out) || nce_fit_columns(context, options, data, out) ||
           nce_compare(context, &options, 1, data, out) || nce_sample(context, fit, 10, out) ||
           nce_cluster(context, clustering, data, out) || nce_predict(context, fit, data, out) ||
           nce_confusion(context, fit, data, out);
}

bool on_pictures(nce_context *context, const nce_images_options *options,
                 nce_status (*read)(void *, nce_context *, size_t, nce_table **), void *user,
                 const nce_result *fit, nce_result **out)
{
    return nce_images(context, options, read, user, 2, out) ||
           nce_predict_pictures(context, fit, read, user, 2, out);
}

bool on_recordings(nce_context *context, const nce_states_options *options,
                   const nce_recording *recording, const nce_result *fit, nce_result **out)
{
    return nce_states(context, options, &recording, 1, out) ||
           nce_predict_states(context, fit, &recording, 1, true, out);
}
