/* PNG, JPEG, and the raw files of van Hateren's database. */
#include "picture.h"

#include <libexif/exif-data.h>
#include <limits.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>
#include <turbojpeg.h>

enum { RAW_WIDTH = 1536, RAW_HEIGHT = 1024, RAW_FILLER = 2, MOST_PIXELS = 1 << 28 };

static nce_status damaged(nce_context *context, const nce_file *file, const char *cause)
{
    return NCE_FAIL(context, NCE_ERROR_INPUT, "%s is truncated, damaged or not supported: %s",
                    file->path, cause);
}

/* 16-bit values are big-endian in both formats that have them. */
static nce_status view(nce_context *context, nce_file *file, size_t first, size_t bytes,
                       size_t height, size_t width, nce_table **picture)
{
    const nce_array array = {bytes == 2 ? NCE_UINT16 : NCE_UINT8,
                             bytes == 2 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
                             .axes = 2,
                             {height, width},
                             first,
                             file->size};
    return nce_array_table(context, file, file->path, &array, picture);
}

/* `least` is the fewest bytes that could hold so many pixels. */
static nce_status check_size(nce_context *context, const nce_file *file, size_t height,
                             size_t width, size_t least)
{
    if (height * width > MOST_PIXELS || height * width == 0)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s has %zu x %zu pixels; a picture has from 1 to %d", file->path, width,
                        height, MOST_PIXELS);
    return file->size < least ? damaged(context, file, "it is too short for its pixels") : NCE_OK;
}

static nce_status make_room(nce_context *context, const nce_file *file, size_t bytes,
                            size_t channels, size_t height, size_t width, nce_file **pixels,
                            nce_table **picture)
{
    width *= channels;
    nce_status status = nce_file_new(context, file->path, height * width * bytes, pixels);
    status = status == NCE_OK ? view(context, *pixels, 0, bytes, height, width, picture) : status;
    nce_file_release(*pixels);
    return status;
}

typedef struct png_input {
    nce_context *context;
    const nce_file *file;
    nce_colour *colour;
    size_t position;
} png_input;

static void give_bytes(png_structp png, png_bytep out, size_t count)
{
    png_input *input = png_get_io_ptr(png);
    const size_t left = input->file->size - input->position;
    const png_byte *bytes = (const png_byte *)input->file->bytes + input->position;
    /* libpng would allocate whatever length a chunk claims. */
    if (count > left || (png_get_io_state(png) & PNG_IO_CHUNK_HDR && png_get_uint_32(bytes) > left))
        png_error(png, "it ends too soon");
    memcpy(out, bytes, count);
    input->position += count;
}

static void on_error(png_structp png, png_const_charp cause)
{
    const png_input *input = png_get_error_ptr(png);
    damaged(input->context, input->file, cause);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp cause)
{
    (void)png, (void)cause; /* they are about chunks that do not hold pixels */
}

static void ask_for_pixels(png_structp png, bool in_colour)
{
    png_set_expand(png);
    png_set_gamma_fixed(png, PNG_FP_1, PNG_FP_1); /* mix the stored values, as JPEG does */
    if (in_colour) {
        const png_color_16 white = {0, 255, 255, 255, 255};
        png_set_scale_16(png);
        png_set_gray_to_rgb(png);
        png_set_background_fixed(png, &white, PNG_BACKGROUND_GAMMA_SCREEN, 0, PNG_FP_1);
    } else {
        png_set_strip_alpha(png);
        png_set_rgb_to_gray_fixed(png, PNG_ERROR_ACTION_NONE, 29900, 58700);
    }
}

/* Of a JPEG file, or of "Exif\0\0" and its tags. 1, upright, for whatever is missing or damaged. */
static int exif_orientation(const unsigned char *bytes, size_t size)
{
    ExifData *data = exif_data_new_from_data(bytes, (unsigned)(size < UINT_MAX ? size : UINT_MAX));
    const ExifEntry *entry =
        data ? exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : NULL;
    const int value = entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2
                          ? exif_get_short(entry->data, exif_data_get_byte_order(data))
                          : 1;
    exif_data_unref(data);
    return value >= 1 && value <= 8 ? value : 1;
}

static int png_orientation(png_structp png, png_infop about)
{
    png_uint_32 size;
    png_bytep exif;
    unsigned char *marked =
        png_get_eXIf_1(png, about, &size, &exif) ? malloc((size_t)size + 6) : NULL;
    if (!marked)
        return 1;
    memcpy(mempcpy(marked, "Exif\0", 6), exif, size);
    const int orientation = exif_orientation(marked, (size_t)size + 6);
    free(marked);
    return orientation;
}

static nce_status decode_png(png_input *input, png_structp png, png_infop about,
                             nce_table **picture)
{
    if (setjmp(png_jmpbuf(png)))
        return NCE_ERROR_INPUT;
    png_set_read_fn(png, input, give_bytes);
    png_read_info(png, about);
    const size_t height = png_get_image_height(png, about), width = png_get_image_width(png, about);
    NCE_TRY(check_size(input->context, input->file, height, width,
                       height * png_get_rowbytes(png, about) / NCE_DEFLATE_BEST_RATIO));
    ask_for_pixels(png, input->colour != NULL);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, about);
    const size_t bytes = png_get_bit_depth(png, about) / 8, channels = png_get_channels(png, about);
    nce_file *pixels;
    NCE_TRY(
        make_room(input->context, input->file, bytes, channels, height, width, &pixels, picture));
    for (size_t line = 0; line < (size_t)passes * height; line++)
        png_read_row(png, (png_bytep)pixels->bytes + line % height * width * channels * bytes,
                     NULL);
    png_read_end(png, input->colour ? about : NULL);
    if (input->colour) {
        input->colour->channels = channels;
        input->colour->orientation = png_orientation(png, about);
    }
    return NCE_OK;
}

static nce_status read_png(nce_context *context, const nce_file *file, nce_colour *colour,
                           nce_table **picture)
{
    png_input input = {context, file, colour};
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &input, on_error, on_warning);
    png_infop about = png_create_info_struct(png);
    const nce_status status =
        about ? decode_png(&input, png, about, picture) : nce_out_of_memory(context, file->path);
    png_destroy_read_struct(&png, &about, NULL);
    return status;
}

/* Some cameras pad their files, or claim a later version. Only the first warning is given, so the
 * file must also have its end marker. */
static bool is_harmless(tjhandle jpeg, const nce_file *file)
{
    const char *warning = tjGetErrorStr2(jpeg);
    return tjGetErrorCode(jpeg) == TJERR_WARNING &&
           (strstr(warning, "extraneous bytes") || strstr(warning, "JFIF revision")) &&
           memmem(file->bytes + file->size / 2, file->size - file->size / 2, "\xff\xd9", 2);
}

/* The decoder skips most of its work at a half, a quarter or an eighth of the size. */
static void reduce_jpeg(size_t side, int *width, int *height)
{
    for (int halvings = 0;
         halvings < 3 && (size_t)(*width > *height ? *width : *height) / 2 >= side; halvings++) {
        *width = (*width + 1) / 2;
        *height = (*height + 1) / 2;
    }
}

static nce_status decode_jpeg(nce_context *context, const nce_file *file, tjhandle jpeg,
                              nce_colour *colour, nce_table **picture)
{
    const unsigned char *bytes = (const unsigned char *)file->bytes;
    int width = 0, height = 0, sampling, colours = 0;
    nce_file *pixels;
    const bool failed =
        tjDecompressHeader3(jpeg, bytes, file->size, &width, &height, &sampling, &colours) != 0;
    if (width == 0)
        return damaged(context, file, failed ? tjGetErrorStr2(jpeg) : "it ends within its header");
    /* Each block of 8 x 8 pixels takes at least a bit. */
    NCE_TRY(check_size(context, file, (size_t)height, (size_t)width,
                       (size_t)height * (size_t)width / 512));
    const bool inks = colours == TJCS_CMYK || colours == TJCS_YCCK;
    const int format = !colour ? TJPF_GRAY : inks ? TJPF_CMYK : TJPF_RGB;
    const size_t channels = (size_t)tjPixelSize[format];
    if (inks && !colour)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s is in CMYK: save it as RGB or grey",
                        file->path);
    if (colour) {
        reduce_jpeg(colour->side, &width, &height);
        colour->channels = channels;
        colour->orientation = exif_orientation(bytes, file->size);
    }
    NCE_TRY(make_room(context, file, 1, channels, (size_t)height, (size_t)width, &pixels, picture));
    if (tjDecompress2(jpeg, bytes, file->size, (unsigned char *)pixels->bytes, width, 0, height,
                      format, TJFLAG_LIMITSCANS) != 0 &&
        !is_harmless(jpeg, file))
        return damaged(context, file, tjGetErrorStr2(jpeg));
    return NCE_OK;
}

static nce_status read_jpeg(nce_context *context, const nce_file *file, nce_colour *colour,
                            nce_table **picture)
{
    tjhandle jpeg = tjInitDecompress();
    if (!jpeg)
        return nce_out_of_memory(context, file->path);
    const nce_status status = decode_jpeg(context, file, jpeg, colour, picture);
    tjDestroy(jpeg);
    return status;
}

static nce_status read_raw(nce_context *context, nce_file *file, nce_table **picture)
{
    if (file->size != (size_t)2 * RAW_WIDTH * RAW_HEIGHT)
        return damaged(context, file, "such a file has 1536 x 1024 values of two bytes");
    NCE_TRY(view(context, file, (size_t)2 * RAW_FILLER, 2, RAW_HEIGHT, RAW_WIDTH - 2 * RAW_FILLER,
                 picture));
    nce_table_set_strides(*picture, (ptrdiff_t)2 * RAW_WIDTH, 2);
    return NCE_OK;
}

nce_status nce_decode_picture(nce_context *context, const char *path, nce_colour *colour,
                              nce_table **picture)
{
    const char *dot = strrchr(path, '.');
    const bool raw = dot && (strcasecmp(dot, ".iml") == 0 || strcasecmp(dot, ".imc") == 0);
    NCE_AUTO_RELEASE nce_file *file = NULL;
    *picture = NULL;
    NCE_TRY(nce_file_load(context, path, &file));
    const nce_status status = raw && !colour ? read_raw(context, file, picture)
                              : nce_file_has(file, 0, "\x89PNG")
                                  ? read_png(context, file, colour, picture)
                              : nce_file_has(file, 0, "\xff\xd8")
                                  ? read_jpeg(context, file, colour, picture)
                                  : damaged(context, file, "it begins as neither PNG nor JPEG");
    if (status != NCE_OK) {
        nce_table_free(*picture);
        *picture = NULL;
    }
    return status;
}

nce_status nce_read_picture(nce_context *context, const char *path, nce_table **picture)
{
    return nce_decode_picture(context, path, NULL, picture);
}
