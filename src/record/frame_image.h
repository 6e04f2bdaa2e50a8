/* ztrace_frame_image: thins a picture, and records it a band (format/picture.h) at a time. */
#ifndef ZTRACE__FRAME_IMAGE_H
#define ZTRACE__FRAME_IMAGE_H

#include "format/picture.h"
#include "record/event.h"

/* Takes every `step`th pixel of four rows, tile by tile. The last tile repeats the last column. */
ZTRACE__INLINE void ztrace__gather_band(uint32_t *pixels, const uint8_t *const rows[4], size_t step,
                                        size_t last_column) {
    for (size_t x = 0; x <= (last_column | 3); x++) {
        size_t column = 4 * step * ZTRACE__MIN(x, last_column);
        uint32_t *to = pixels + x / 4 * 16 + x % 4;
        to[0] = ztrace__pixel_at(rows[0] + column);
        to[4] = ztrace__pixel_at(rows[1] + column);
        to[8] = ztrace__pixel_at(rows[2] + column);
        to[12] = ztrace__pixel_at(rows[3] + column);
    }
}

/* The cost does not grow with the picture. */
ZTRACE_API void ztrace_frame_image(const void *top_row, uint32_t width, uint32_t height,
                                   int32_t stride, uint32_t frames_ago) {
    uint32_t pixels[4 * ZTRACE__PICTURE_SIDE];
    uint8_t band[ZTRACE__BAND_BYTES];
    if (!top_row || !width || !height || ztrace__is_off())
        return;
    size_t step = (ZTRACE__MAX(width, height) - 1) / ZTRACE__PICTURE_SIDE + 1,
           last_column = (width - 1) / step, last_row = (height - 1) / step,
           tiles = last_column / 4 + 1;
    ptrdiff_t down = (ptrdiff_t)step * (stride ? stride : 4 * (ptrdiff_t)width);
    for (size_t y = 0; y <= last_row; y += 4) {
        const uint64_t values[4] = {last_column + 1, last_row + 1, y, frames_ago};
        const uint8_t *rows[4];
        for (size_t i = 0; i < 4; i++)
            rows[i] = (const uint8_t *)top_row + (ptrdiff_t)ZTRACE__MIN(y + i, last_row) * down;
        ztrace__gather_band(pixels, rows, step, last_column);
        for (size_t i = 0; i < tiles; i++)
            ztrace__put_tile(band + i * ZTRACE__TILE_BYTES, pixels + 16 * i);
        ztrace__emit(ZTRACE__CODE(ZTRACE__FRAME_IMAGE, 0, 4) | ZTRACE__WITH_TEXT, values,
                     (const char *)band, tiles * ZTRACE__TILE_BYTES);
    }
}

#endif
