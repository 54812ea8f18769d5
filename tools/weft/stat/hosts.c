// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Gathering a snapshot from a list of hosts, by a remote shell. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hosts.h"

#define SHELLS_MAX 32
#define ANSWER_SECONDS 60
#define ANSWER_BYTES_MAX (1UL << 30)
#define POLL_MS 1000

static const char no_records[] =
	"gave no records; it needs the module, and this weft at the same path";

/**
 * struct shell - a remote shell that is running
 * @host: its entry among the names, or NULL while this is free
 * @pid: its process
 * @deadline: when to give up on it
 * @stream: collects its output, in @bytes and @len
 * @bytes: that
 * @len: likewise
 */
struct shell {
	char **host;
	pid_t pid;
	double deadline;
	FILE *stream;
	char *bytes;
	size_t len;
};

/* As mpirun does, expect this program at the same path on every host. */
static char *remote_command(void)
{
	char *path = realpath("/proc/self/exe", NULL);
	char *word = shell_quote(path ?: "weft");
	char *command = format("%s stat --records", word);

	free(word);
	free(path);
	return command;
}

/* Returns the descriptor of its output. */
static int shell_start(struct shell *shell, const struct hosts *hosts,
		       char **host)
{
	char *script = format("exec %s \"$@\"", hosts->shell);
	char *command = remote_command();
	posix_spawn_file_actions_t actions;
	int ends[2], err;

	if (pipe2(ends, O_CLOEXEC))
		die("cannot make a pipe: %s", strerror(errno));
	*shell = (struct shell){ host, .deadline = now() + ANSWER_SECONDS };
	shell->stream = must_have(open_memstream(&shell->bytes, &shell->len));
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null",
					 O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	err = posix_spawn(&shell->pid, "/bin/sh", &actions, NULL,
			  (char *[]){ "sh", "-c", script, "sh", *host, command,
				      NULL },
			  environ);
	if (err)
		die("cannot start a shell: %s", strerror(err));
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	free(command);
	free(script);
	return ends[0];
}

/* @failure is why it is ended early, or NULL at the end of its output. */
static void shell_end(struct shell *shell, struct hosts *hosts,
		      struct snapshot *snapshot, const char *failure)
{
	if (fclose(shell->stream))
		die("out of memory");
	kill(shell->pid, SIGKILL);
	waitpid(shell->pid, NULL, 0);
	if (!failure && !snapshot_decode(snapshot, shell->bytes, shell->len))
		failure = no_records;
	free(shell->bytes);
	if (failure) {
		complain("%s %s", *shell->host, failure);
		free(*shell->host);
		*shell->host = NULL;
		hosts->has_failed = true;
	}
	shell->host = NULL;
}

/* Says whether it has ended. */
static bool shell_step(struct shell *shell, const struct pollfd *output,
		       struct hosts *hosts, struct snapshot *snapshot)
{
	const char *failure = NULL;
	char bytes[1 << 16];
	ssize_t len = 1;

	if (output->revents) {
		len = read(output->fd, bytes, sizeof(bytes));
		fwrite(bytes, 1, len < 0 ? 0 : len, shell->stream);
	}
	if (ftell(shell->stream) > ANSWER_BYTES_MAX)
		failure = "has sent more than 1 GiB";
	else if (len > 0 && now() > shell->deadline)
		failure = "has not answered in a minute";
	else if (len > 0)
		return false;
	shell_end(shell, hosts, snapshot, failure);
	return true;
}

void hosts_gather(struct hosts *hosts, struct snapshot *snapshot)
{
	struct shell shells[SHELLS_MAX] = {};
	struct pollfd outputs[SHELLS_MAX];
	char **next = hosts->names.items, **end = next + hosts->names.count;
	int running = 0;

	for (int i = 0; i < SHELLS_MAX; i++)
		outputs[i] = (struct pollfd){ .fd = -1, .events = POLLIN };
	do {
		for (int i = 0; i < SHELLS_MAX; i++) {
			if (shells[i].host &&
			    shell_step(&shells[i], &outputs[i], hosts,
				       snapshot)) {
				close(outputs[i].fd);
				outputs[i].fd = -1;
				running--;
			}
			while (next < end && !*next)
				next++;
			if (shells[i].host || next == end)
				continue;
			outputs[i].fd = shell_start(&shells[i], hosts, next++);
			running++;
		}
	} while (running && poll(outputs, SHELLS_MAX, POLL_MS) >= 0);
	if (running)
		die("cannot wait for the hosts: %s", strerror(errno));
}
