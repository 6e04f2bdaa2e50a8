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

ZTRACE__INLINE uint32_t ztrace__pixel_at(const uint8_t bytes[4]) {
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

/* The loops are of a shape that compilers turn into vector code. */
ZTRACE__INLINE void ztrace__put_tile(uint8_t tile[ZTRACE__TILE_BYTES], const uint32_t pixels[16]) {
    static const uint16_t places[8] = {1, 4, 16, 64, 256, 1024, 4096, 16384};
    int16_t lights[16], darkest = INT16_MAX, brightest = 0; /* brightness << 4 | the pixel */
    for (uint32_t i = 0; i < 16; i++)
        lights[i] =
            (int16_t)((2 * (pixels[i] & 255) + 5 * (pixels[i] >> 8 & 255) + (pixels[i] >> 16 & 255))
                          << 4 |
                      i);
    for (size_t i = 0; i < 16; i++) {
        darkest = ZTRACE__MIN(darkest, lights[i]);
        brightest = ZTRACE__MAX(brightest, lights[i]);
    }
    int sixth = ((brightest >> 4) - (darkest >> 4)) * 16 / 6;
    const int16_t low = (int16_t)((darkest | 15) + sixth), middle = (int16_t)(low + 2 * sixth),
                  high = (int16_t)(low + 4 * sixth);
    for (size_t part = 0; part < 3; part++) {
        tile[part] = (uint8_t)(pixels[darkest & 15] >> 8 * part);
        tile[3 + part] = (uint8_t)(pixels[brightest & 15] >> 8 * part);
    }
    for (size_t half = 0; half < 2; half++) {
        const int16_t *eight = lights + 8 * half;
        uint16_t steps = 0;
        for (size_t i = 0; i < 8; i++)
            steps =
                (uint16_t)(steps + places[i] * (uint16_t)((eight[i] > low) + (eight[i] > middle) +
                                                          (eight[i] > high)));
        tile[6 + 2 * half] = (uint8_t)steps;
        tile[7 + 2 * half] = (uint8_t)(steps >> 8);
    }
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
