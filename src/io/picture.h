/* The decoders, which serve both grey pictures and colour photos. */
#ifndef NCE_IO_PICTURE_H
#define NCE_IO_PICTURE_H

#include "file.h"

typedef struct nce_colour {
    size_t side;     /* a JPEG may be reduced while its longer side keeps this many pixels */
    size_t channels; /* set by the decoder: 3 for RGB, or 4 for Adobe's inverted CMYK */
    int orientation; /* set by the decoder: EXIF's, from 1 to 8 */
} nce_colour;

/* As it is stored: in 8-bit channels, side by side, or in grey if `colour` is NULL. */
nce_status nce_decode_picture(nce_context *context, const char *path, nce_colour *colour,
                              nce_table **picture);

#endif
