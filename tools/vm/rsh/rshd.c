// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The server for rsh, started by a guest's init. "rshd DEVICE" runs one command
 * for the host over a serial port. "rshd --listen" goes into the background and
 * runs any number for other guests.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <pwd.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "frame.h"

#define USER_MEMLOCK (8 << 20) /* the kernel's default */

struct request {
	char *user;
	char *dir;
	char **argv;
};

struct job {
	int client;
	int input, output, errors; /* our ends of the command's pipes */
	pid_t pid;
	atomic_bool ended;
};

static void *must(void *allocated)
{
	if (!allocated)
		err(RSH_FAILED, "reading the request");
	return allocated;
}

static void read_request(int client, struct request *req)
{
	static struct frame frame;
	size_t argc = 0;

	while (frame_recv(client, &frame) && frame.type < FRAME_START) {
		char *text = must(strdup(frame.data));

		if (frame.type == FRAME_USER) {
			req->user = text;
		} else if (frame.type == FRAME_DIR) {
			req->dir = text;
		} else {
			req->argv = must(reallocarray(req->argv, argc + 2,
						      sizeof(*req->argv)));
			req->argv[argc++] = text;
			req->argv[argc] = NULL;
		}
	}
	if (frame.type != FRAME_START || !req->user || !req->dir || !argc)
		errx(RSH_FAILED, "incomplete request");
}

/* The user is a name or a number. */
static void log_in(const char *user, const char *dir)
{
	struct rlimit memlock = { USER_MEMLOCK, USER_MEMLOCK };
	struct passwd *pw;
	char *end;
	uid_t uid = strtoul(user, &end, 10);

	pw = *end ? getpwnam(user) : getpwuid(uid);
	if (!pw)
		errx(RSH_FAILED, "%s: no such user", user);
	if ((pw->pw_uid && setrlimit(RLIMIT_MEMLOCK, &memlock)) ||
	    setgroups(0, NULL) || setgid(pw->pw_gid) || setuid(pw->pw_uid) ||
	    setenv("HOME", pw->pw_dir, 1) || setenv("USER", pw->pw_name, 1) ||
	    (chdir(dir) && chdir(pw->pw_dir)))
		err(RSH_FAILED, "logging in as %s", user);
}

static void exec_command(const struct request *req)
{
	/* A shell's background job starts with some signals ignored. */
	for (int sig = 1; sig < NSIG; sig++)
		signal(sig, SIG_DFL);
	setsid();
	log_in(req->user, req->dir);
	execvp(req->argv[0], req->argv);
	err(errno == ENOENT ? 127 : 126, "%s", req->argv[0]);
}

static void start_job(struct job *job, const struct request *req)
{
	int input[2], output[2], errors[2];

	if (pipe2(input, O_CLOEXEC) || pipe2(output, O_CLOEXEC) ||
	    pipe2(errors, O_CLOEXEC))
		err(RSH_FAILED, "pipe");
	job->pid = fork();
	if (job->pid < 0)
		err(RSH_FAILED, "fork");
	if (!job->pid) {
		dup2(input[0], STDIN_FILENO);
		dup2(output[1], STDOUT_FILENO);
		dup2(errors[1], STDERR_FILENO);
		exec_command(req);
	}
	close(input[0]);
	job->input = input[1];
	/* The write ends stay open here: the job ends with its process. */
	job->output = output[0];
	job->errors = errors[0];
}

static void *relay_input(void *arg)
{
	static struct frame frame;
	struct job *job = arg;

	while (frame_recv(job->client, &frame)) {
		if (frame.len)
			write_all(job->input, frame.data, frame.len);
		else
			close(job->input);
	}
	/* A command does not outlive its client. */
	if (!job->ended)
		kill(-job->pid, SIGKILL);
	return NULL;
}

/* Send what the pipe holds now, and no more. */
static void drain(struct job *job, int fd, enum frame_type type)
{
	static char data[FRAME_MAX];
	int left = 0;

	ioctl(fd, FIONREAD, &left);
	while (left > 0) {
		ssize_t n = read(fd, data, sizeof(data));

		if (n <= 0)
			break;
		frame_send(job->client, type, data, n);
		left -= n;
	}
}

static void relay_output(struct job *job)
{
	struct pollfd fds[] = {
		{ .fd = pidfd_open(job->pid, 0), .events = POLLIN },
		{ .fd = job->output, .events = POLLIN },
		{ .fd = job->errors, .events = POLLIN },
	};

	if (fds[0].fd < 0)
		err(RSH_FAILED, "pidfd_open");
	while (!fds[0].revents) {
		poll(fds, 3, -1);
		drain(job, job->output, FRAME_STDOUT);
		drain(job, job->errors, FRAME_STDERR);
	}
}

static void serve(int client)
{
	static struct request req;
	struct job job = { .client = client };
	unsigned char code;
	pthread_t thread;
	int status;

	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	read_request(client, &req);
	start_job(&job, &req);
	if (pthread_create(&thread, NULL, relay_input, &job))
		errx(RSH_FAILED, "cannot start a thread");
	relay_output(&job);

	job.ended = true;
	waitpid(job.pid, &status, 0);
	code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	frame_send(client, FRAME_EXIT, &code, 1);

	/*
	 * Let the client close first. Closing on unread input would reset the
	 * connection, and with it discard output that is still on its way.
	 */
	pthread_join(thread, NULL);
}

static void listen_for_guests(void)
{
	struct sockaddr_in addr = {
		.sin_family = AF_INET,
		.sin_port = htons(RSH_PORT),
	};
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1;

	if (fd < 0 || bind(fd, (struct sockaddr *)&addr, sizeof(addr)) ||
	    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) ||
	    listen(fd, SOMAXCONN) || daemon(1, 1))
		err(RSH_FAILED, "listening on port %d", RSH_PORT);

	signal(SIGCHLD, SIG_IGN);
	for (;;) {
		int client = accept4(fd, NULL, NULL, SOCK_CLOEXEC);

		if (client < 0)
			continue;
		if (!fork()) {
			close(fd);
			serve(client);
			exit(0);
		}
		close(client);
	}
}

int main(int argc, char **argv)
{
	int port;

	/* Listening would hand out root, so refuse to start anywhere else. */
	if (access("/vm/config", F_OK))
		errx(RSH_FAILED, "runs only in a guest of tools/vm/run");
	if (argc != 2)
		errx(RSH_FAILED, "usage: rshd DEVICE | --listen");
	if (!strcmp(argv[1], "--listen"))
		listen_for_guests();

	port = open(argv[1], O_RDWR | O_CLOEXEC);
	if (port < 0)
		err(RSH_FAILED, "%s", argv[1]);
	serve(port);
	return 0;
}
