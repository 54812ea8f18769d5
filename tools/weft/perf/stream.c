// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Message rate and bandwidth: windows of messages, each acknowledged. */
#include "perf.h"

/* Each message of a window has its own buffer. */
#define WINDOW_MESSAGES 64
#define WINDOW_BYTES (8UL << 20)

struct stream {
	char *buf;
	size_t size;
	int window;
	uint64_t seed;
};

static void *message(const struct stream *s, int index)
{
	return s->buf + index * s->size;
}

static void send_window(struct perf *perf, struct stream *s, uint64_t stamp)
{
	for (int i = 0; i < s->window; i++) {
		payload_fill(message(s, i), stamp_size(s->size), stamp + i);
		post_send(perf, message(s, i), s->size, TAG_DATA);
	}
	post_recv(perf, NULL, 0, TAG_READY);
	job_wait(&perf->job, s->window + 1);
}

static void receive_window(struct perf *perf, struct stream *s, uint64_t stamp)
{
	for (int i = 0; i < s->window; i++)
		post_recv(perf, message(s, i), s->size, TAG_DATA);
	job_wait(&perf->job, s->window);
	for (int i = 0; i < s->window; i++)
		payload_verify(message(s, i), stamp_size(s->size), stamp + i);
	post_send(perf, NULL, 0, TAG_READY);
	job_wait(&perf->job, 1);
}

static double stream_batch(struct perf *perf, void *arg, long iterations)
{
	int rank = perf->job.rank;
	struct stream *s = arg;
	double start, seconds;

	s->seed += s->window;
	for (int i = 0; rank == 0 && i < s->window; i++)
		payload_fill(message(s, i), s->size, s->seed + i);
	job_barrier(&perf->job);
	if (!in_pair(perf))
		return 0;

	start = now();
	for (long i = 0; i < iterations; i++) {
		if (rank == 0)
			send_window(perf, s, s->seed + i * s->window);
		else
			receive_window(perf, s, s->seed + i * s->window);
	}
	seconds = now() - start;
	for (int i = 0; rank == 1 && i < s->window; i++)
		payload_verify_body(message(s, i), s->size, s->seed + i);
	return seconds;
}

/* Messages a second, times @scale. */
static struct spread stream_rate(struct perf *perf, size_t size, double scale)
{
	struct stream s = { .size = size, .window = WINDOW_MESSAGES };
	struct spread time;

	if (size > WINDOW_BYTES / WINDOW_MESSAGES)
		s.window = WINDOW_BYTES / size ?: 1;
	s.buf = payload_alloc(perf, s.window * size);
	time = measure(perf, stream_batch, &s);
	payload_free(perf, s.buf);

	scale *= s.window;
	return (struct spread){ scale / time.median, scale / time.max,
				scale / time.min };
}

static void run_rate(struct perf *perf, size_t size)
{
	report_figure(perf, "rate", size, stream_rate(perf, size, 1), "msg/s");
}

static void run_bandwidth(struct perf *perf, size_t size)
{
	report_figure(perf, "bandwidth", size,
		      stream_rate(perf, size, size / 1e6), "MB/s");
}

const struct perf_test rate_test = { "rate", "8", run_rate };
const struct perf_test bandwidth_test = { "bandwidth", "64K,4M",
					  run_bandwidth };
