// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Which GPUs a job may use.  Each layer that hides some numbers the rest from
 * 0 again, so a number is turned into a PCI address as soon as it is read.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "place.h"

static struct part *find_gpu(const struct parts *gpus, const char *word)
{
	char pci[20] = "", *end;
	unsigned long number = strtoul(word, &end, 10);

	if (isdigit((unsigned char)*word) && !*end)
		return number < gpus->count ? gpus->at[number] : NULL;
	pci_parse_address(word, pci);
	for_each_part(gpu, gpus)
		if (!strcmp(gpu->pci, pci) ||
		    (gpu->uuid && !strncmp(gpu->uuid, word, strlen(word))))
			return gpu;
	return NULL;
}

static void choose(struct parts *gpus, const char *source, const char *list)
{
	char *copy = format("%s", list), *rest;
	struct parts chosen = {};

	for (char *word = strtok_r(copy, ", ", &rest); word;
	     word = strtok_r(NULL, ", ", &rest)) {
		struct part *gpu = find_gpu(gpus, word);

		/* The usual ways to hide all that follow. */
		if (!strcmp(word, "-1") || !strcmp(word, "NoDevFiles"))
			break;
		if (!gpu)
			die("%s names '%s', which is not among the %d GPUs; give --gpus the PCI addresses that \"weft topo\" shows",
			    source, word, gpus->count);
		for_each_part(other, &chosen)
			if (other == gpu)
				die("%s names %s twice", source, gpu->pci);
		parts_add(&chosen, gpu);
	}
	free(copy);
	free(gpus->at);
	*gpus = chosen;
}

struct parts visible_gpus(const struct topo *topo, const char *list)
{
	/* Slurm sets them all alike, so only the first counts. */
	static const char *const variables[] = {
		"ROCR_VISIBLE_DEVICES",
		"HIP_VISIBLE_DEVICES",
		"CUDA_VISIBLE_DEVICES",
	};
	const char *source = "--gpus";
	struct parts gpus = {};

	for_each_part(gpu, &topo->gpus)
		if (list || !gpu->hidden)
			parts_add(&gpus, gpu);
	for (size_t i = 0; i < ARRAY_SIZE(variables) && !list && gpus.count;
	     i++) {
		source = variables[i];
		list = getenv(source);
	}
	if (list)
		choose(&gpus, source, list);
	return gpus;
}
