// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A key file, however it was saved, gives its key or says what is wrong. */
#include "tools/weft/command.h"
#include "tools/weft/keyfile.h"

#include <kselftest_harness.h>
#include <sys/stat.h>

#define HALF1 "000102030405060708090a0b0c0d0e0f"
#define HALF2 "101112131415161718191A1B1C1D1E1F"
#define DIGITS HALF1 "101112131415161718191A1B1C1D1E1F"

FIXTURE(key)
{
	char folder[32];
	char path[64];
	struct weft_key key;
	char *problem;
};

FIXTURE_SETUP(key)
{
	strcpy(self->folder, "/tmp/weft-key.XXXXXX");
	ASSERT_NE(NULL, mkdtemp(self->folder));
	sprintf(self->path, "%s/it's a key", self->folder);
}

FIXTURE_TEARDOWN(key)
{
	free(self->problem);
	unlink(self->path);
	/* Fails if a draft was left behind. */
	EXPECT_EQ(0, rmdir(self->folder));
}

static const char *read_back(FIXTURE_DATA(key) * self, const char *text,
			     size_t len, mode_t mode)
{
	FILE *file = fopen(self->path, "w");

	if (!file || fwrite(text, 1, len, file) != len || fclose(file) ||
	    chmod(self->path, mode))
		abort();
	free(self->problem);
	self->problem = keyfile_read(self->path, &self->key);
	return self->problem ?: "";
}

TEST_F(key, same_in_any_layout)
{
	static const char *const texts[] = {
		DIGITS "\n",
		DIGITS,
		DIGITS "\r\n",
		"\xef\xbb\xbf" DIGITS "\r\n",
		"\n  " DIGITS " \t\n\n",
		HALF1 "\r\n" HALF2 "\r\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		ASSERT_STREQ("",
			     read_back(self, texts[i], strlen(texts[i]), 0600));
		for (int byte = 0; byte < WEFT_KEY_SIZE; byte++)
			ASSERT_EQ(byte, self->key.key[byte]);
	}
}

TEST_F(key, names_the_cause)
{
	static const char *const cases[][2] = {
		{ "", "has 0 hex digits" },
		{ HALF1 "\n", "has 32 hex digits" },
		{ DIGITS "0\n", "has 65 hex digits" },
		{ DIGITS "\n" DIGITS "\n", "has 128 hex digits" },
		{ "0x" DIGITS, "line 1, column 2" },
		{ DIGITS "\n # new\n", "line 2, column 2" },
	};
	static const char utf16[] = { '\xff', '\xfe', '0', 0, '1', 0 };
	static char huge[100000];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *problem = read_back(self, cases[i][0],
						strlen(cases[i][0]), 0600);

		EXPECT_NE(NULL, strstr(problem, cases[i][1]))
		TH_LOG("%s", problem);
		EXPECT_EQ(NULL, strstr(problem, HALF1));
	}
	EXPECT_NE(NULL, strstr(read_back(self, utf16, sizeof(utf16), 0600),
			       "UTF-16"));
	memset(huge, '0', sizeof(huge));
	EXPECT_NE(NULL, strstr(read_back(self, huge, sizeof(huge), 0600),
			       "too long"));
}

TEST_F(key, the_advice_on_rights_works)
{
	static const mode_t modes[] = { 0644, 0640, 0602 };

	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		const char *advice = strstr(read_back(self, DIGITS,
						      strlen(DIGITS), modes[i]),
					    "chmod");

		ASSERT_NE(NULL, advice);
		ASSERT_EQ(0, system(advice));
		EXPECT_EQ(NULL, keyfile_read(self->path, &self->key));
	}
}

TEST_F(key, made_once_and_at_random)
{
	struct weft_key again;
	struct stat st;

	umask(0);
	ASSERT_EQ(0, keyfile_create(self->path));
	ASSERT_EQ(0, stat(self->path, &st));
	EXPECT_EQ(0600, st.st_mode & 07777);
	EXPECT_EQ(65, st.st_size);
	ASSERT_EQ(NULL, keyfile_read(self->path, &self->key));

	EXPECT_EQ(-EEXIST, keyfile_create(self->path));
	ASSERT_EQ(NULL, keyfile_read(self->path, &again));
	EXPECT_EQ(0, memcmp(&again, &self->key, sizeof(again)));

	unlink(self->path);
	ASSERT_EQ(0, keyfile_create(self->path));
	ASSERT_EQ(NULL, keyfile_read(self->path, &again));
	EXPECT_NE(0, memcmp(&again, &self->key, sizeof(again)));
}

TEST_HARNESS_MAIN
