// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The plate as a PNG, with a dashed line where two ranks' strips meet. */
#include <err.h>
#include <math.h>
#include <png.h>
#include <stdlib.h>

#include "heat.h"

#define SHADES 255
#define LINE SHADES
#define DASH 8

/* From cold to hot */
static const png_byte scale[][3] = {
	{ 4, 4, 24 },	  { 70, 16, 104 },   { 176, 48, 88 },
	{ 244, 128, 24 }, { 252, 250, 176 },
};

#define STOPS (sizeof(scale) / sizeof(scale[0]))

static void make_palette(png_byte palette[SHADES + 1][3])
{
	for (int shade = 0; shade < SHADES; shade++) {
		double place = (STOPS - 1.0) * shade / SHADES;
		int stop = place;

		for (int i = 0; i < 3; i++)
			palette[shade][i] =
				scale[stop][i] +
				(place - stop) *
					(scale[stop + 1][i] - scale[stop][i]);
	}
	for (int i = 0; i < 3; i++)
		palette[LINE][i] = 160;
}

static double hottest(const struct row *rows)
{
	double max = 0;

	for (int y = 0; y < HEIGHT; y++)
		for (int x = 0; x < WIDTH; x++)
			max = fmax(max, rows[y].cell[x]);
	return max;
}

void write_picture(const char *path, const struct row *rows, int strips)
{
	png_byte *pixels = allocate(HEIGHT, WIDTH), palette[SHADES + 1][3];
	double per_degree = (SHADES - 1) / hottest(rows);
	png_image image = {
		.version = PNG_IMAGE_VERSION,
		.width = WIDTH,
		.height = HEIGHT,
		.format = PNG_FORMAT_RGB_COLORMAP,
		.colormap_entries = SHADES + 1,
	};

	for (int y = 0; y < HEIGHT; y++) {
		int border = y && y % (HEIGHT / strips) == 0;

		for (int x = 0; x < WIDTH; x++)
			pixels[y * WIDTH + x] = border && x / DASH % 2 ?
							LINE :
							rows[y].cell[x] *
								per_degree;
	}
	make_palette(palette);
	if (!png_image_write_to_file(&image, path, 0, pixels, 0, palette))
		errx(1, "cannot write %s: %s", path, image.message);
	free(pixels);
}
