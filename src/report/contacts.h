/* Which rows a contact sheet shows. */
#ifndef NCE_REPORT_CONTACTS_H
#define NCE_REPORT_CONTACTS_H

#include <nce/report.h>

enum { STRIP_LENGTH = 10, LABEL_ROOM = 32 };

typedef struct clustered {
    const nce_result *prediction;
    const nce_table *truth; /* NULL, or with its confusion */
    nce_result *confusion;
} clustered;

typedef enum strip_kind { SUREST, DOUBTFUL, WRONG, STRIP_KINDS } strip_kind;

typedef struct strip {
    size_t count, rows[STRIP_LENGTH + 1]; /* the last place is spare */
} strip;

/* No row is both among the surest and the most doubtful. The wrong rows begin with the surest. */
typedef struct contacts {
    size_t size, wrong;
    strip strips[STRIP_KINDS];
} contacts;

contacts pick_contacts(const clustered *self, size_t cluster);
/* The label that the cluster is matched with; NULL if there is none. */
const char *cluster_label(const clustered *self, size_t cluster);
/* A row's label if it counts as an error, and else NULL. A number is written in `room`. */
const char *wrong_label(const clustered *self, size_t row, char room[LABEL_ROOM]);

#endif
