/* An input file in memory, and what its readers share. */
#ifndef NCE_IO_FILE_H
#define NCE_IO_FILE_H

#include <nce/io.h>
#include <stdlib.h>

typedef struct nce_file {
    char *path;   /* as messages give it */
    char *member; /* what followed a colon, or NULL */
    char *bytes;
    size_t size;
    bool mapped;
    size_t users;
} nce_file;

/* Drops one user, and frees the file after the last. */
void nce_file_release(void *file);

static inline void nce_release_at(nce_file **variable)
{
    nce_file_release(*variable);
}

static inline void nce_free_at(void *variable)
{
    free(*(void **)variable);
}

/* These variables are released or freed when their block ends, so NCE_TRY may leave it. */
#define NCE_AUTO_RELEASE __attribute__((cleanup(nce_release_at)))
#define NCE_AUTO_FREE __attribute__((cleanup(nce_free_at)))

/* "-" is standard input. Loading takes the bytes as they are; opening unpacks gzip too. */
nce_status nce_file_load(nce_context *context, const char *path, nce_file **file);
nce_status nce_file_open(nce_context *context, const char *path, nce_file **file);
nce_status nce_file_gunzip(nce_context *context, nce_file *self);
/* Takes other bytes, from malloc. */
void nce_file_replace(nce_file *self, char *bytes, size_t size);
/* Puts a NUL after the bytes. */
nce_status nce_file_terminate(nce_context *context, nce_file *self);
/* A file of that name with room for `size` bytes. */
nce_status nce_file_new(nce_context *context, const char *path, size_t size, nce_file **file);
bool nce_file_has(const nce_file *self, size_t offset, const char *magic);
nce_status nce_out_of_memory(nce_context *context, const char *path);
/* Returns `status`. If that is a failure, it frees the result and leaves NULL. */
nce_status nce_drop_if_failed(nce_status status, nce_result **result);

/* Makes the file UTF-8 that ends with its only NUL, and sets `text` past any byte-order mark. */
nce_status nce_file_text(nce_context *context, nce_file *self, const char *encoding,
                         const char **text);
/* Fails if the file is of a well-known format that is not read. */
nce_status nce_refuse_foreign(nce_context *context, const nce_file *file);
/* Sets `text` to as much as is valid, in UTF-8, and `whole` to whether that is all. Free the text
 * after a failure too. */
nce_status nce_decode_text(nce_context *context, const char *path, const char *bytes, size_t size,
                           const char *encoding, char **text, bool *whole);

enum { NCE_MOST_AXES = 32, NCE_DEFLATE_BEST_RATIO = 1032, NCE_MOST_GIBIBYTES = 64 };

typedef struct nce_array {
    nce_type type;
    bool swapped, by_column;
    size_t axes, shape[NCE_MOST_AXES];
    size_t begin, end; /* of the bytes in the file that it may take */
} nce_array;

/* Checks the array against its bytes, and makes a table that keeps the file alive. */
nce_status nce_array_table(nce_context *context, nce_file *file, const char *name,
                           const nce_array *array, nce_table **table);

/* A file of named arrays. */
typedef struct nce_archive nce_archive;
struct nce_archive {
    nce_file *file;
    void *handle;
    const char **names;
    size_t count;
    nce_status (*read)(nce_context *context, const nce_archive *self, size_t index,
                       const char *name, nce_table **table);
    void (*close)(nce_archive *self);
};

/* After a failure too, `close` must be called if it is set. */
nce_status nce_npz_open(nce_context *context, nce_archive *self);
nce_status nce_safetensors_open(nce_context *context, nce_archive *self);

nce_status nce_npy_read(nce_context *context, nce_file *file, nce_table **table);
/* `labels` is the number of rows expected of a list of labels, and else 0. */
nce_status nce_text_read(nce_context *context, nce_file *file, const char *encoding, size_t labels,
                         nce_table **table);

/* MMseqs2 ends each alignment with a NUL, which no text may hold. */
nce_status nce_drop_record_ends(nce_context *context, nce_file *file);
/* Both take the text of nce_file_text. */
bool nce_is_alignment(const char *text);
nce_status nce_alignment_read(nce_context *context, const char *path, const char *text,
                              nce_table **table);
/* Free `a2m` after a failure too. */
nce_status nce_stockholm_as_a2m(nce_context *context, const char *path, const char *text,
                                char **a2m);
/* Gives `table` its other reading, if the text is lines of capitals and gaps of one length. */
nce_status nce_offer_bare_sequences(nce_context *context, const char *path, const char *text,
                                    nce_table *table);
/* Names an alignment's columns by its first sequence, as nce_table_set_first_sequence takes that.
 * The sequence's name ends at a space. */
nce_status nce_name_residues(nce_context *context, nce_table *table, const char *name,
                             const char *sequence);

/* BDF counts too. */
bool nce_is_edf(const nce_file *file);
/* Makes a recording that keeps the file alive. */
nce_status nce_edf_read(nce_context *context, nce_file *file, const char *encoding,
                        nce_recording **recording);

#endif
