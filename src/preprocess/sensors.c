/* What a channel measures, by its unit and its label. */
#include "preprocess/signals.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

/* Words of a label, in small letters. One that ends with a star may go on. */
static const char *const OF_THE_BODY[] = {
    "ecg*",     "ekg*",    "eog*",     "heog*",   "veog*",     "leog",   "reog",   "loc",
    "roc",      "eye*",    "emg*",     "chin*",   "submental", "leg*",   "lleg",   "rleg",
    "tib*",     "resp*",   "breath*",  "airflow", "flow*",     "cflow",  "nasal",  "oral",
    "oro",      "cannula", "therm*",   "thor*",   "chest",     "abd*",   "effort", "snor*",
    "spo",      "sao",     "osat",     "sat",     "oxy*",      "ox",     "etco",   "pulse*",
    "pleth*",   "plet",    "ppg",      "ptt",     "hr",        "heart*", "ibi",    "pos",
    "position", "body",    "activity", "acc",     "accel*",    "gyro*",  "temp",   "temperature",
    "gsr",      "eda",     "light",    "sound",   "mic",       "photic", "press*", "cpap",
    "leak",     "battery", "exg",      "erg",     "aux",       "misc",   "dc"};

/* NaN unless it is volts or teslas, with any prefix. */
static double size_of_unit(const char *unit)
{
    static const struct {
        const char *prefix;
        double size;
    } prefixes[] = {{"m", 1e-3}, {"u", 1e-6},  {"µ", 1e-6},  {"μ", 1e-6},
                    {"n", 1e-9}, {"p", 1e-12}, {"f", 1e-15}, {"", 1}};
    for (size_t p = 0; p < NCE_LENGTH(prefixes); p++) {
        const size_t length = strlen(prefixes[p].prefix);
        if (strncmp(unit, prefixes[p].prefix, length) == 0 && strlen(unit) == length + 1 &&
            strchr("VvT", unit[length]))
            return prefixes[p].size;
    }
    return NAN;
}

double nce_unit_factor(const nce_signals *self, const nce_track *track, size_t channel)
{
    const double factor = size_of_unit(track->recording->channels[track->channels[channel]].unit) /
                          size_of_unit(self->units[channel]);
    return isnan(factor) ? 1 : factor;
}

static bool names_the_body(const char *label)
{
    for (size_t length; *label; label += nce_max(1, length)) {
        for (length = 0; isalpha((unsigned char)label[length]);)
            length++;
        for (size_t w = 0; w < NCE_LENGTH(OF_THE_BODY); w++) {
            const size_t own = strcspn(OF_THE_BODY[w], "*");
            if ((OF_THE_BODY[w][own] ? length >= own : length == own) &&
                strncasecmp(label, OF_THE_BODY[w], own) == 0)
                return true;
        }
    }
    return false;
}

/* As EDF+ asks, and as MEG systems write. */
static bool has_brain_type(const char *label)
{
    return strncasecmp(label, "EEG", 3) == 0 || strncasecmp(label, "MEG", 3) == 0;
}

static bool is_field(const char *unit)
{
    return !isnan(size_of_unit(unit)) || strstr(unit, "T/");
}

bool nce_is_of_brain(const nce_recording *recording, size_t channel)
{
    const nce_channel *own = recording->channels + channel;
    bool any_field = false;
    for (size_t j = 0; j < recording->channel_count && !any_field; j++)
        any_field = is_field(recording->channels[j].unit);
    const bool other_unit = any_field && *own->unit && !is_field(own->unit);
    return !own->is_other && !names_the_body(own->name) &&
           (has_brain_type(own->name) || !other_unit);
}
