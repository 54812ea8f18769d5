// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The parameter "rails" on random text.  The module refuses a list and keeps
 * the one before, or else shows one that it takes again unchanged.
 */
#include <fcntl.h>

#include "../harness/test.h"

#define PARAMETER "/sys/module/weft/parameters/rails"
#define ROUNDS 400
#define MAX_WORDS 7
#define TEXT_MAX 1024

static const char *const words[] = {
	",",
	",",
	"^",
	"*",
	"/",
	":",
	"::",
	".",
	" ",
	"\n",
	"\377",
	"%s",
	"0",
	"1",
	"33",
	"129",
	"-1",
	"eth0",
	"rxe0",
	"fd00::",
	"4294967296",
	"10.0.0.0",
	"/8",
	"::ffff:10",
	"1:2:3:4:5:6:7:8",
	"a-name-of-exactly-thirty-two-ch.",
};

static int set_rails(const char *text)
{
	int fd = open(PARAMETER, O_WRONLY);
	int err = write(fd, text, strlen(text)) < 0 ? -errno : 0;

	close(fd);
	return err;
}

static char *get_rails(char *text)
{
	int fd = open(PARAMETER, O_RDONLY);
	ssize_t len = read(fd, text, TEXT_MAX - 1);

	CHECK_SYS(len);
	text[len] = '\0';
	close(fd);
	return text;
}

FIXTURE(rails){};

FIXTURE_SETUP(rails)
{
}

FIXTURE_TEARDOWN_PARENT(rails)
{
	CHECK_EQ(set_rails("\n"), 0);
}

TEST_F(rails, any_text_is_refused_or_kept)
{
	char text[TEXT_MAX], before[TEXT_MAX], after[TEXT_MAX];
	uint64_t state = test_seed();
	int taken = 0;

	for (int round = 0; round < ROUNDS; round++) {
		char *end = text;
		int err;

		for (int n = random_next(&state) % MAX_WORDS; n >= 0; n--)
			end = stpcpy(
				end,
				words[random_next(&state) % ARRAY_SIZE(words)]);
		get_rails(before);
		err = set_rails(text);
		if (err) {
			ASSERT_EQ(err, -EINVAL);
		} else {
			ASSERT_EQ(set_rails(get_rails(before)), 0);
			taken++;
		}
		ASSERT_STREQ(get_rails(after), before);
	}
	EXPECT_GT(taken, 0);
	EXPECT_LT(taken, ROUNDS);
}

CLUSTER_MAIN
