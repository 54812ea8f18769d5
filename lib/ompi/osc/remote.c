// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Moving bytes to and from memory that this rank has not mapped. */
#include "area.h"
#include "remote.h"

/* Reading a gap of this many bytes costs about what an operation does. */
#define SIEVE_GAP 2048
#define SIEVE_PIECES 8192

/**
 * struct osc_sieve - a get that reads short blocks with the gaps between them
 * @batch: a get for each span
 * @area: holds the last span
 * @span: the target's address of the last span, which is not yet posted
 * @span_start: its place in @bytes
 * @used: its end there
 * @nr_pieces: in @pieces
 * @pieces: the parts of @bytes that are wanted, in order
 * @bytes: the spans
 */
struct osc_sieve {
	struct osc_batch batch;
	struct osc_area area;
	uint64_t span;
	uint32_t span_start;
	uint32_t used;
	uint32_t nr_pieces;
	struct {
		uint32_t start;
		uint32_t len;
	} pieces[SIEVE_PIECES];
	char bytes[OSC_STAGE_SIZE];
};

/* Returns the bytes in the segments, which may be fewer than @len. */
static size_t segments_take(struct osc_cursor *local, size_t len,
			    struct iovec *iov, uint32_t *count)
{
	size_t done = 0;

	for (*count = 0; done < len && *count < WEFT_IOV_MAX; ++*count) {
		size_t part = osc_cursor_peek(local, len - done);

		iov[*count] = (struct iovec){ osc_cursor_take(local, part),
					      part };
		done += part;
	}
	return done;
}

int osc_remote_post(struct osc_batch *batch, struct osc_cursor *remote,
		    struct osc_cursor *local, size_t len, uint32_t flags)
{
	struct iovec iov[WEFT_IOV_MAX];
	struct weft_rma rma = { .iov = iov };
	struct osc_area area;
	size_t part;

	for (; len; len -= part) {
		int err;

		part = osc_cursor_peek(remote, len);
		err = osc_area_find(batch->target, remote->at, &area);
		if (err)
			return err;
		part = osc_min(part, osc_area_rest(&area, remote->at));
		part = segments_take(local, part, iov, &rma.iov_count);
		rma.key = area.key;
		rma.offset = remote->at - area.base;
		osc_cursor_take(remote, part);
		/* A long one starts now, to move while the program computes. */
		osc_batch_post(batch, &rma,
			       flags | (part > WEFT_INJECT_MAX ? 0 :
								 WEFT_MORE));
	}
	return MPI_SUCCESS;
}

static int remote_move(struct osc_target *target, struct osc_cursor *remote,
		       struct osc_cursor *local, size_t len, uint32_t kind)
{
	struct osc_batch batch;
	int err, ended;

	osc_batch_init(&batch, target);
	err = osc_remote_post(&batch, remote, local, len, kind);
	ended = osc_batch_wait(&batch);
	return err ?: ended;
}

int osc_remote_write(struct osc_target *target, struct osc_cursor *remote,
		     const void *bytes, size_t len)
{
	struct osc_cursor local;

	osc_cursor_on_bytes(&local, (uintptr_t)bytes, len);
	return remote_move(target, remote, &local, len, WEFT_PUT);
}

static void sieve_post_span(struct osc_sieve *sieve)
{
	struct iovec iov = { sieve->bytes + sieve->span_start,
			     sieve->used - sieve->span_start };
	struct weft_rma rma = { .iov = &iov,
				.iov_count = 1,
				.key = sieve->area.key,
				.offset = sieve->span - sieve->area.base };

	if (iov.iov_len)
		osc_batch_post(&sieve->batch, &rma, WEFT_GET | WEFT_MORE);
	sieve->span_start = sieve->used;
}

static bool sieve_span_reaches(const struct osc_sieve *sieve, uint64_t addr)
{
	return addr - sieve->span <=
		       sieve->used - sieve->span_start + SIEVE_GAP &&
	       osc_area_rest(&sieve->area, addr);
}

/* Post gets for as much of *@len as the sieve holds, and subtract that. */
static int sieve_fill(struct osc_sieve *sieve, struct osc_cursor *remote,
		      size_t *len)
{
	while (*len && sieve->nr_pieces < SIEVE_PIECES &&
	       sieve->used + SIEVE_GAP < OSC_STAGE_SIZE) {
		size_t part = osc_cursor_peek(remote, *len), start;

		if (!sieve->nr_pieces ||
		    !sieve_span_reaches(sieve, remote->at)) {
			int err;

			sieve_post_span(sieve);
			sieve->span = remote->at;
			err = osc_area_find(sieve->batch.target, remote->at,
					    &sieve->area);
			if (err)
				return err;
		}
		start = sieve->span_start + (remote->at - sieve->span);
		part = osc_min(part, osc_area_rest(&sieve->area, remote->at));
		part = osc_min(part, OSC_STAGE_SIZE - start);
		sieve->pieces[sieve->nr_pieces].start = start;
		sieve->pieces[sieve->nr_pieces++].len = part;
		if (start + part > sieve->used)
			sieve->used = start + part;
		osc_cursor_take(remote, part);
		*len -= part;
	}
	sieve_post_span(sieve);
	return MPI_SUCCESS;
}

static int sieve_read(struct osc_target *target, struct osc_cursor *remote,
		      struct osc_cursor *local, size_t len)
{
	struct osc_sieve *sieve = malloc(sizeof(*sieve));
	int err = sieve ? MPI_SUCCESS : MPI_ERR_NO_MEM, ended;

	while (len && !err) {
		memset(sieve, 0, offsetof(struct osc_sieve, pieces));
		osc_batch_init(&sieve->batch, target);
		err = sieve_fill(sieve, remote, &len);
		ended = osc_batch_wait(&sieve->batch);
		err = err ?: ended;
		for (uint32_t i = 0; i < sieve->nr_pieces && !err; i++)
			osc_cursor_scatter(local,
					   sieve->bytes +
						   sieve->pieces[i].start,
					   sieve->pieces[i].len);
	}
	free(sieve);
	return err;
}

int osc_remote_read(struct osc_target *target, struct osc_cursor *remote,
		    struct osc_cursor *local, size_t len)
{
	if (osc_remote_read_is_staged(remote, local))
		return sieve_read(target, remote, local, len);
	return remote_move(target, remote, local, len, WEFT_GET);
}
