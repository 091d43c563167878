/* Formats that are not read, named for what they are. */
#include "file.h"

#include <string.h>

typedef struct format {
    const char *what, *reader; /* pandas' reader, if it has one */
    size_t offset;
    const char *magic;
} format;

static const format formats[] = {
    {"a Parquet file", "read_parquet", 0, "PAR1"},
    {"a Feather or Arrow file", "read_feather", 0, "ARROW1"},
    {"a Feather file", "read_feather", 0, "FEA1"},
    {"an Excel workbook (xls)", "read_excel", 0, "\xd0\xcf\x11\xe0"},
    {"an OpenDocument spreadsheet", "read_excel", 38, "application/vnd.oasis.opendocument"},
    {"a Stata file", "read_stata", 0, "<stata_dta>"},
    {"an SPSS file", "read_spss", 0, "$FL"},
    {"a SAS file", "read_sas", 12, "\xc2\xea\x81\x60"},
    {"a SAS transport file", "read_sas", 0, "HEADER RECORD*******"},
    {"an HDF5 file", "read_hdf", 0, "\x89HDF"},
    {"a Python pickle", "read_pickle", 0, "\x80\x04\x95"},
    {"a Python pickle", "read_pickle", 0, "\x80\x05\x95"},
    {"compressed by bzip2", "read_csv", 4, "1AY&SY"},
    {"compressed by xz", "read_csv", 0,
     "\375"
     "7zXZ"},
    {"compressed by zstd", "read_csv", 0, "\x28\xb5\x2f\xfd"},
    {"a MATLAB file", NULL, 0, "MATLAB "},
    {"an R data file", NULL, 0, "RDX"},
    {"an SQLite database", NULL, 0, "SQLite format 3"},
};

static format format_of(const nce_file *file)
{
    const char *bytes = file->bytes;
    for (size_t f = 0; f < sizeof formats / sizeof *formats; f++)
        if (nce_file_has(file, formats[f].offset, formats[f].magic))
            return formats[f];
    if (nce_file_has(file, 0, "PK\3\4") && memmem(bytes, file->size, "xl/workbook.", 12))
        return (format){"an Excel workbook (xlsx)", "read_excel"};
    if (file->size < 8)
        return (format){0};
    /* Up to its version 12, Stata wrote the format's number, the byte order, 1 and 0. */
    if (*bytes >= 102 && *bytes <= 115 && (bytes[1] == 1 || bytes[1] == 2) && bytes[2] == 1 &&
        !bytes[3])
        return (format){"a Stata file", "read_stata"};
    return (format){memcmp(bytes, "X\n\0\0\0", 5) == 0 ? "an R data file" : NULL};
}

nce_status nce_refuse_foreign(nce_context *context, const nce_file *file)
{
    const format found = format_of(file);
    if (!found.what)
        return NCE_OK;
    if (!found.reader)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s is %s, which is not read: save it as CSV",
                        file->path, found.what);
    return NCE_FAIL(context, NCE_ERROR_INPUT,
                    "%s is %s, which is not read. Convert it to CSV, as "
                    "pandas.%s(path).to_csv('table.csv', index=False) does, or give that frame to "
                    "nce in Python",
                    file->path, found.what, found.reader);
}
