/* A frame's picture, in bands of four rows. A band is a row of 4 by 4 tiles, each its darkest
 * pixel, its brightest, and for every pixel which of four steps from one to the other is nearest.
 */
#ifndef ZTRACE__PICTURE_H
#define ZTRACE__PICTURE_H

#include "format/bytes.h"

enum {
    ZTRACE__PICTURE_SIDE = 320,
    ZTRACE__TILE_BYTES = 10,
    ZTRACE__BAND_BYTES = ZTRACE__PICTURE_SIDE / 4 * ZTRACE__TILE_BYTES,
    ZTRACE__BAND_RGB_BYTES = 4 * ZTRACE__PICTURE_SIDE * 3
};

/* `columns` are offsets in each of `rows` of pixels that begin with red, green and blue. */
ZTRACE__INLINE void ztrace__put_tile(uint8_t tile[ZTRACE__TILE_BYTES], const uint8_t *const rows[4],
                                     const size_t columns[4]) {
    uint32_t lights[16], darkest = UINT32_MAX, brightest = 0, steps = 0;
    for (size_t y = 0, i = 0; y < 4; y++) {
        for (size_t x = 0; x < 4; x++, i++) {
            const uint8_t *pixel = rows[y] + columns[x];
            lights[i] = 2U * pixel[0] + 5U * pixel[1] + pixel[2];
            darkest = ZTRACE__MIN(darkest, lights[i] << 4 | (uint32_t)i);
            brightest = ZTRACE__MAX(brightest, lights[i] << 4 | (uint32_t)i);
        }
    }
    uint32_t scale = (3U << 20) / ZTRACE__MAX((brightest >> 4) - (darkest >> 4), 1U);
    for (size_t i = 16; i--;)
        steps = steps << 2 | ((lights[i] - (darkest >> 4)) * scale + (1U << 19)) >> 20;
    memcpy(tile, rows[darkest / 4 % 4] + columns[darkest % 4], 3);
    memcpy(tile + 3, rows[brightest / 4 % 4] + columns[brightest % 4], 3);
    for (size_t i = 0; i < 4; i++)
        tile[6 + i] = (uint8_t)(steps >> 8 * i);
}

/* Gives the band that begins at `row` as whole rows of RGB bytes. Returns how many bytes: none if
 * the numbers make no sense. */
ZTRACE__FN size_t ztrace__get_band(ztrace__text tiles, uint64_t width, uint64_t height,
                                   uint64_t row, uint8_t *rgb) {
    size_t size = 0;
    if (width > ZTRACE__PICTURE_SIDE || row >= height ||
        tiles.size < (width + 3) / 4 * ZTRACE__TILE_BYTES)
        return 0;
    for (size_t y = 0; y < ZTRACE__MIN(height - row, 4); y++) {
        for (size_t x = 0; x < width; x++) {
            const uint8_t *tile = (const uint8_t *)tiles.data + x / 4 * ZTRACE__TILE_BYTES;
            unsigned step = (unsigned)tile[6 + y] >> 2 * (x % 4) & 3;
            for (size_t part = 0; part < 3; part++)
                rgb[size++] = (uint8_t)((tile[part] * (3 - step) + tile[3 + part] * step) / 3);
        }
    }
    return size;
}

#endif
