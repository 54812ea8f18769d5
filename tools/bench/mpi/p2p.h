/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Point-to-point tests. Times are in microseconds. */
#ifndef WEFT_MPI_PROBE_P2P_H
#define WEFT_MPI_PROBE_P2P_H

#include "measure.h"

double pingpong_time(struct shape shape);
double preposted_time(struct shape shape);
double halo_time(struct shape shape);
/* In MB/s */
double stream_bandwidth(struct shape shape);
/* Gives the number of messages that it put between its marks. */
double marked_pingpong(struct shape shape);

void cmd_latency(void);
void cmd_rate(void);
void cmd_deepest(void);

#endif /* WEFT_MPI_PROBE_P2P_H */
