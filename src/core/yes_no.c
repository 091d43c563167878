/* Words for yes and no. */
#include <nce/context.h>

#include <string.h>

static bool is_among(const char *word, const char *list)
{
    char one[24];
    for (size_t length; (length = strcspn(list, " ")) > 0; list += length + (list[length] == ' ')) {
        *(char *)mempcpy(one, list, length) = '\0';
        if (nce_compare_words(word, one) == 0)
            return true;
    }
    return false;
}

int nce_word_truth(const char *word)
{
    static const char
        yes[] = "1 true yes t y j ja wahr waar sant sann oui vrai sí si sì sim verdadero "
                "verdadeiro vero tak prawda ano igen igaz kyllä tosi evet doğru da да "
                "так истина ναι 是 はい 예 نعم כן",
        no[] = "0 false no f n nein nee nej nei falsch onwaar falskt usann non faux não nao "
               "falso nie fałsz ne nem hamis ei epätosi hayır yanlış nu нет не ні ложь "
               "όχι 否 いいえ 아니요 لا לא";
    return is_among(word, yes) ? 1 : is_among(word, no) ? 0 : -1;
}
