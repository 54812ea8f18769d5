// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Heat spreads through a plate with cold edges, by explicit time steps. */
#include <stdlib.h>

#include "heat.h"

/* Diffusivity * time step / spacing^2; stable up to 0.25 */
#define RATE 0.24
#define BLOCK 40

/* Where the plate is hot at first, in blocks; a digit is a temperature. */
static const char start[HEIGHT / BLOCK][WIDTH / BLOCK + 1] = {
	"                                ", "                    888   9     ",
	"                   8      9     ", "   5     5   666  8888  99999   ",
	"   5     5  6   6  8      9     ", "   5  5  5  66666  8      9     ",
	"   5  5  5  6      8      9     ", "   5  5  5  6      8      9     ",
	"    55 55    6666  8       99   ", "                                ",
};

void plate_start(struct row *row, int y)
{
	for (int x = 1; x < WIDTH - 1; x++) {
		char block = start[(y - 1) / BLOCK][x / BLOCK];

		row->cell[x] = block == ' ' ? 0 : block - '0';
	}
}

void plate_step(struct row *next, const struct row *now, int first, int last)
{
	for (int y = first; y <= last; y++) {
		const double *up = now[y - 1].cell, *down = now[y + 1].cell;
		const double *mid = now[y].cell;

		for (int x = 1; x < WIDTH - 1; x++)
			next[y].cell[x] = (1 - 4 * RATE) * mid[x] +
					  RATE * (up[x] + down[x] + mid[x - 1] +
						  mid[x + 1]);
	}
}

struct row *plate_solve(int steps)
{
	struct row *plate[2] = {
		allocate(HEIGHT + 2, sizeof(struct row)),
		allocate(HEIGHT + 2, sizeof(struct row)),
	};

	for (int y = 1; y <= HEIGHT; y++)
		plate_start(&plate[0][y], y);
	for (int i = 0; i < steps; i++)
		plate_step(plate[(i + 1) % 2], plate[i % 2], 1, HEIGHT);
	free(plate[(steps + 1) % 2]);
	return plate[steps % 2];
}
