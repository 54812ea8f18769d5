// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Data-parallel training: usage: train PROCESSES
 *
 * Each process has a share of the samples.  A layer's gradient is summed over
 * all of them while the backward pass works on the layers before it.  The loss
 * is the same for any number of processes.
 */
#include <err.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft/coll.h>

#define MAX_PROCESSES 24
#define SAMPLES 24
#define LAYERS 3
#define WIDTH 40
#define STEPS 20
#define RATE 0.3

static double weights[LAYERS][WIDTH][WIDTH], gradients[LAYERS][WIDTH][WIDTH];
static double values[LAYERS + 1][SAMPLES][WIDTH],
	errors[LAYERS + 1][SAMPLES][WIDTH];
static struct weft_group *group;
static struct weft_ep *ep;
static int rank, size;

#define for_each_own(sample) \
	for (int sample = rank; sample < SAMPLES; sample += size)

static void check(int result)
{
	if (result < 0)
		errx(1, "%s", weft_strerror(result));
}

static void wait_for(int count)
{
	struct weft_completion done;

	while (count--) {
		check(weft_wait(ep, &done, 1, -1));
		check(done.status);
	}
}

/* Fork, pass the addresses round in shared memory, and form a group. */
static void start(void)
{
	struct {
		pthread_barrier_t all_here;
		struct weft_addr addrs[MAX_PROCESSES];
	} *board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE,
			MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_barrierattr_t shared;
	struct weft_set members = {};
	weft_peer_t peer;

	if (board == MAP_FAILED)
		err(1, "mmap");
	pthread_barrierattr_init(&shared);
	pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&board->all_here, &shared, size);
	for (rank = size - 1; rank && fork(); rank--)
		;
	check(weft_open(&ep, NULL));
	board->addrs[rank] = *weft_address(ep);
	pthread_barrier_wait(&board->all_here);
	for (int i = 0; i < size; i++) {
		check(weft_peer_add(ep, &board->addrs[i], &peer));
		check(weft_set_add_range(&members, peer, 1, 1));
	}
	check(weft_group_join(ep, &members, NULL, &group, NULL));
	weft_set_clear(&members);
	wait_for(1);
}

/*
 * The network is to learn to reverse its input.  Returns this process's loss.
 */
static double forward(void)
{
	double loss = 0;

	for_each_own(s) {
		for (int i = 0; i < LAYERS * WIDTH; i++) {
			double sum = 0;

			for (int from = 0; from < WIDTH; from++)
				sum += weights[i / WIDTH][i % WIDTH][from] *
				       values[i / WIDTH][s][from];
			values[i / WIDTH + 1][s][i % WIDTH] = tanh(sum);
		}
		for (int i = 0; i < WIDTH; i++) {
			double miss = values[LAYERS][s][i] -
				      values[0][s][WIDTH - 1 - i];

			errors[LAYERS][s][i] = miss / SAMPLES;
			loss += miss * miss / (2 * SAMPLES);
		}
	}
	return loss;
}

static void backward(int layer)
{
	for_each_own(s) {
		for (int from = 0; from < WIDTH; from++)
			errors[layer][s][from] = 0;
		for (int to = 0; to < WIDTH; to++) {
			double out = values[layer + 1][s][to];
			double slope = errors[layer + 1][s][to] *
				       (1 - out * out);

			for (int from = 0; from < WIDTH; from++) {
				gradients[layer][to][from] +=
					slope * values[layer][s][from];
				errors[layer][s][from] +=
					slope * weights[layer][to][from];
			}
		}
	}
}

static double step(void)
{
	double loss = forward();

	check(weft_allreduce(group, NULL, &loss, 1, WEFT_FP64, WEFT_SUM, NULL));
	for (int layer = LAYERS; layer--;) {
		backward(layer);
		/* This goes on by itself, while the next layer is worked on. */
		check(weft_allreduce(group, NULL, gradients[layer],
				     WIDTH * WIDTH, WEFT_FP64, WEFT_SUM, NULL));
	}
	wait_for(1 + LAYERS);
	for (int i = 0; i < LAYERS * WIDTH; i++) {
		for (int from = 0; from < WIDTH; from++) {
			double *gradient =
				&gradients[i / WIDTH][i % WIDTH][from];

			weights[i / WIDTH][i % WIDTH][from] -= RATE * *gradient;
			*gradient = 0;
		}
	}
	return loss;
}

int main(int argc, char **argv)
{
	int status, failed = 0;

	size = argc == 2 ? atoi(argv[1]) : 0;
	if (size < 1 || size > MAX_PROCESSES)
		errx(2, "give a number of processes, from 1 to %d",
		     MAX_PROCESSES);
	for (int i = 0; i < LAYERS * WIDTH * WIDTH; i++)
		weights[i / WIDTH / WIDTH][i / WIDTH % WIDTH][i % WIDTH] =
			(drand48() - 0.5) / 2;
	for (int i = 0; i < SAMPLES * WIDTH; i++)
		values[0][i / WIDTH][i % WIDTH] = drand48() - 0.5;
	start();
	for (int i = 0; i <= STEPS; i++) {
		double loss = step();

		if (!rank && i % 5 == 0)
			printf("step %2d: loss %.9f\n", i, loss);
	}
	weft_close(ep);
	while (wait(&status) > 0)
		failed |= status;
	return !!failed;
}
