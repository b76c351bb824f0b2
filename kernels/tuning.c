#include "kernels/tuning.h"

#include <stdlib.h>
#include <string.h>

const SettingInfo *tuning_info(Setting setting) {
  static const SettingInfo table[] = {
#define X(id, name, mapping, family, standard, ...)                                                          \
  {name, family, MAPPING_##mapping, standard, {__VA_ARGS__}},
      TUNING_SETTINGS(X)
#undef X
  };
  return &table[setting];
}

int tuning_get(const Tuning *tuning, Setting setting) {
  return tuning->values[setting] ? tuning->values[setting] : tuning_info(setting)->standard;
}

static bool is_legal(Setting setting, long value) {
  for (const int *legal = tuning_info(setting)->values; *legal; legal++)
    if (*legal == value) return true;
  return false;
}

bool tuning_is_valid(const Tuning *tuning, int group_limit) {
  const int most_sums = 128, fewest_items = 64, most_items = 512;
  for (Setting setting = 0; setting < SETTING_COUNT; setting++)
    if (!is_legal(setting, tuning_get(tuning, setting))) return false;
  int group = tuning_get(tuning, SETTING_GROUP);
  int sums = tuning_get(tuning, SETTING_PRODUCT_ITEM_ROWS) * tuning_get(tuning, SETTING_PRODUCT_ITEM_COLUMNS);
  int items = tuning_get(tuning, SETTING_PRODUCT_ROWS) * tuning_get(tuning, SETTING_PRODUCT_COLUMNS) / sums;
  return group <= group_limit && tuning_get(tuning, SETTING_TILE_COLUMNS) <= group && sums <= most_sums &&
         items >= fewest_items && items <= most_items && items <= group_limit;
}

static Setting find_setting(const char *name, size_t length) {
  Setting setting = 0;
  for (; setting < SETTING_COUNT; setting++) {
    const char *known = tuning_info(setting)->name;
    if (strlen(known) == length && strncmp(known, name, length) == 0) break;
  }
  return setting;
}

bool tuning_parse(Tuning *tuning, const char *text) {
  Tuning parsed = *tuning;
  for (char *end; *text; text = end + (*end == ',')) {
    size_t length = strcspn(text, "=");
    Setting setting = find_setting(text, length);
    if (setting == SETTING_COUNT || !text[length]) return false;
    long value = strtol(text + length + 1, &end, 10);
    if (!is_legal(setting, value) || (*end && *end != ',')) return false;
    parsed.values[setting] = (int)value;
  }
  *tuning = parsed;
  return true;
}
