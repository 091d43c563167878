/* Gives libFuzzer's bytes to the target that NCE_FUZZ names. */
#include "fuzz.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const struct {
    const char *name;
    void (*run)(const fuzz_input *input);
} targets[] = {
    {"text", fuzz_text},       {"npy", fuzz_npy},     {"safetensors", fuzz_safetensors},
    {"edf", fuzz_edf},         {"names", fuzz_names}, {"picture", fuzz_picture},
    {"formula", fuzz_formula}, {"model", fuzz_model},
};

/* The linker makes our mappings fail, so files are read into memory that AddressSanitizer watches.
 */
// NOLINTBEGIN(bugprone-reserved-identifier)
void *__wrap_mmap(void)
{
    return MAP_FAILED;
}
// NOLINTEND(bugprone-reserved-identifier)

bool succeeded(const fuzz_input *input, nce_status status)
{
    if (status != NCE_OK && !*nce_context_message(input->context))
        abort();
    nce_context_set_message(input->context, "%s", "");
    return status == NCE_OK;
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
    char path[32];
    const char *name = getenv("NCE_FUZZ");
    const int file = memfd_create("input", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    const fuzz_input input = {nce_context_new(), path, calloc(size + 1, 1), size,
                              fopen("/dev/null", "w")};
    size_t t = sizeof targets / sizeof *targets;
    while (name && t > 0 && strcmp(targets[t - 1].name, name) != 0)
        t--;
    if (!name || t == 0 || write(file, bytes, size) != (ssize_t)size)
        abort();
    memcpy(input.bytes, bytes, size);
    nce_context_set_threads(input.context, 1);
    targets[t - 1].run(&input);
    nce_context_free(input.context);
    free(input.bytes);
    fclose(input.sink);
    close(file);
    return 0;
}
