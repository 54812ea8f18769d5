// SPDX-License-Identifier: GPL-2.0
/*
 * The parameter "rails": a list of devices, interfaces and subnets to use, or
 * after a "^" to leave alone.  Names are not checked against the node, since a
 * device or an interface may appear later.
 */
#include <linux/ctype.h>
#include <linux/inet.h>
#include <linux/moduleparam.h>
#include <linux/slab.h>
#include <net/ipv6.h>

#include "rail.h"
#include "rail_filter.h"

#define MAX_ENTRIES 32

/**
 * struct filter_entry - a name or a subnet
 * @text: as it was given
 * @name_len: of the name in @text; 0 for a subnet
 * @wildcard: the name need only begin like that
 * @port: of the device with that name, or 0 for any
 * @ip: of the subnet, IPv4 being mapped
 * @prefix: of the subnet, as an IPv6 address
 * @matched: something has matched it in this pass
 */
struct filter_entry {
	char text[WEFT_RAIL_ENTRY_MAX];
	unsigned int name_len;
	bool wildcard;
	u32 port;
	struct in6_addr ip;
	unsigned int prefix;
	bool matched;
};

struct rail_filter {
	bool excludes;
	unsigned int count;
	struct filter_entry entries[MAX_ENTRIES];
};

/* Both the lock of parameters and weft_rails_lock are held to replace it. */
static struct rail_filter filter;
/* The first entry that matches nothing; under weft_rails_read_lock. */
static char unmatched[WEFT_RAIL_ENTRY_MAX];

static bool entry_has_name(const struct filter_entry *entry, const char *name)
{
	return !strncmp(name, entry->text, entry->name_len) &&
	       (entry->wildcard || !name[entry->name_len]);
}

static bool entry_matches(const struct filter_entry *entry,
			  const struct ib_device *ib, u32 port,
			  const struct weft_node_addr *addr)
{
	if (!entry->name_len)
		return addr &&
		       ipv6_addr_v4mapped(&addr->ip) ==
			       ipv6_addr_v4mapped(&entry->ip) &&
		       ipv6_prefix_equal(&addr->ip, &entry->ip, entry->prefix);
	if (entry_has_name(entry, dev_name(&ib->dev)))
		return !entry->port || entry->port == port;
	return addr && !entry->port && entry_has_name(entry, addr->ifname);
}

void weft_rail_filter_begin(void)
{
	unsigned int i;

	for (i = 0; i < filter.count; i++)
		filter.entries[i].matched = false;
}

/*
 * How far down the list a port is with @addr, or with no address if that is
 * NULL.  Returns WEFT_RAIL_FILTERED_OUT if it may not be used so.
 */
unsigned int weft_rail_filter_order(const struct ib_device *ib, u32 port,
				    const struct weft_node_addr *addr)
{
	unsigned int i, first = WEFT_RAIL_FILTERED_OUT;

	lockdep_assert_held(&weft_rails_lock);
	for (i = 0; i < filter.count; i++) {
		if (!entry_matches(&filter.entries[i], ib, port, addr))
			continue;
		filter.entries[i].matched = true;
		first = min(first, i);
	}
	if (filter.count && !filter.excludes)
		return first;
	return first == WEFT_RAIL_FILTERED_OUT ? 0 : WEFT_RAIL_FILTERED_OUT;
}

void weft_rail_filter_end(void)
{
	unsigned int i = 0;

	while (i < filter.count && filter.entries[i].matched)
		i++;
	spin_lock(&weft_rails_read_lock);
	strscpy(unmatched, i < filter.count ? filter.entries[i].text : "",
		sizeof(unmatched));
	spin_unlock(&weft_rails_read_lock);
}

void weft_rail_filter_unmatched(char *text, size_t size)
{
	spin_lock(&weft_rails_read_lock);
	strscpy_pad(text, unmatched, size);
	spin_unlock(&weft_rails_read_lock);
}

/* The parsers return what is wrong, or NULL.  @bits is the address's length. */
static const char *entry_parse_prefix(struct filter_entry *entry,
				      const char *rest, unsigned int bits)
{
	unsigned int prefix = bits;

	if (*rest && (kstrtouint(rest + 1, 10, &prefix) || prefix > bits))
		return "has a bad prefix length";
	entry->prefix = 128 - bits + prefix;
	return NULL;
}

static const char *entry_parse_name(struct filter_entry *entry)
{
	const char *rest = entry->text;

	if (rest[strspn(rest, "0123456789./")] == '\0' || strstr(rest, "::"))
		return "is not a valid subnet";
	while (isgraph(*rest) && !strchr("*/:^", *rest))
		rest++;
	entry->name_len = rest - entry->text;
	entry->wildcard = *rest == '*';
	rest += entry->wildcard;
	if (*rest == '^')
		return "has a ^, which may only begin the list";
	if (!entry->name_len || (*rest && !strchr("/:", *rest)))
		return "is not a device, an interface or a subnet";
	if (*rest && (kstrtou32(rest + 1, 10, &entry->port) || !entry->port))
		return "has a bad port number";
	return NULL;
}

static const char *filter_add_entry(struct rail_filter *new, const char *text)
{
	struct filter_entry *entry = new->entries + new->count;
	const char *rest;
	__be32 ipv4;

	if (!*text)
		return "is an empty entry";
	if (new->count == MAX_ENTRIES)
		return "is past the limit of " __stringify(
			MAX_ENTRIES) " entries";
	if (strscpy(entry->text, text, sizeof(entry->text)) < 0)
		return "is too long";
	new->count++;
	if (in4_pton(text, -1, (u8 *)&ipv4, '/', &rest)) {
		ipv6_addr_set_v4mapped(ipv4, &entry->ip);
		return entry_parse_prefix(entry, rest, 32);
	}
	if (in6_pton(text, -1, entry->ip.s6_addr, '/', &rest))
		return entry_parse_prefix(entry, rest, 128);
	return entry_parse_name(entry);
}

static int filter_parse(struct rail_filter *new, char *list)
{
	const char *entry, *fault;

	if (!*list)
		return 0;
	new->excludes = *list == '^';
	list += new->excludes;
	while (list) {
		entry = strim(strsep(&list, ","));
		fault = filter_add_entry(new, entry);
		if (fault) {
			pr_err("rails: \"%.80s\" %s\n", entry, fault);
			return -EINVAL;
		}
	}
	return 0;
}

static int filter_set(const char *text, const struct kernel_param *param)
{
	struct rail_filter *new = kzalloc(sizeof(*new), GFP_KERNEL);
	char *copy = kstrdup(text, GFP_KERNEL);
	int err = new &&copy ? filter_parse(new, strim(copy)) : -ENOMEM;

	if (!err) {
		mutex_lock(&weft_rails_lock);
		filter = *new;
		mutex_unlock(&weft_rails_lock);
		weft_rails_scan();
	}
	kfree(copy);
	kfree(new);
	return err;
}

static int filter_get(char *buf, const struct kernel_param *param)
{
	int len = scnprintf(buf, PAGE_SIZE, "%s", filter.excludes ? "^" : "");
	unsigned int i;

	for (i = 0; i < filter.count; i++)
		len += scnprintf(buf + len, PAGE_SIZE - len, "%s%s",
				 i ? "," : "", filter.entries[i].text);
	return len + scnprintf(buf + len, PAGE_SIZE - len, "\n");
}

static const struct kernel_param_ops filter_ops = {
	.set = filter_set,
	.get = filter_get,
};
module_param_cb(rails, &filter_ops, NULL, 0644);
MODULE_PARM_DESC(
	rails, "Devices, interfaces and subnets to use, or after ^ to exclude");
