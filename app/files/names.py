"""What people and news APIs call their columns."""

import re
import unicodedata
from functools import lru_cache

# Within a role, an earlier name is the better choice. A summary stands in where there is no full text.
_NAMES = {
    "text": """text body content bodytext fulltext articletext articlebody articlecontent maintext plaintext rawtext
        storytext storybody newstext postcontent contenttext contenthtml bodyhtml selftext transcript article story
        document copy message tweet speech comment review html
        texte contenu corps texto contenido cuerpo conteúdo corpo notícia matéria inhalt volltext artikeltext artikel
        testo contenuto articolo tekst inhoud innehåll brödtext innhold indhold teksti sisältö treść obsah szöveg
        metin içerik isi teks nộidung κείμενο текст содержание статья зміст نص النص المحتوى متن טקסט תוכן पाठ लेख
        เนื้อหา 正文 内容 內容 內文 文本 全文 新闻内容 文章内容 本文 テキスト 본문 내용""",
    "summary": """leadparagraph abstract summary description excerpt snippet lead teaser standfirst trailtext
        résumé chapô resumen descripción resumo descrição zusammenfassung beschreibung sommario descrizione
        samenvatting описание 摘要 简介 概要 요약""",
    "title": """title headline webtitle articletitle posttitle newstitle storytitle headlinetext headlines heading hed
        titre título titular manchete titel überschrift schlagzeile titolo kop rubrik tittel overskrift otsikko tytuł
        titulek nadpis cím başlık judul tiêuđề τίτλος заголовок название назва عنوان العنوان כותרת शीर्षक หัวข้อ
        标题 標題 题目 新闻标题 文章标题 タイトル 見出し 제목 subject""",
    "id": """id docid documentid articleid storyid newsid postid itemid tweetid idstr uuid guid uid identifier
        identifiant identificador identificativo kennung идентификатор المعرف 编号 編號 识别码 番号 아이디""",
    "date": """date published publishedat publisheddate publishdate pubdate publicationdate datepublished datepublish
        webpublicationdate firstpublished publishedon publishtime pubtime dategmt postdate posted datetime timestamp
        createdat createdutc created seendate datedepublication fecha fechadepublicación data datadepublicação datum
        veröffentlicht erscheinungsdatum dato päivämäärä tarih tanggal ngày ημερομηνία дата датапубликации تاريخ
        التاريخ תאריך दिनांक तारीख วันที่ 日期 发布时间 发布日期 發布時間 發布日期 时间 時間 日付 公開日 날짜 일자""",
    "label": """label category class topic section sectionname categories labels
        étiquette catégorie rubrique etiqueta categoría sección rótulo seção editoria kategorie ressort etichetta
        sezione categorie rubriek kategori kategoria luokka etiket κατηγορία категория рубрика метка категорія
        التصنيف الفئة קטגוריה श्रेणी หมวดหมู่ 类别 類別 分类 分類 标签 標籤 栏目 カテゴリ カテゴリー
        ラベル 분류 카테고리""",
}
# Steps of a JSON path that say nothing of the value: `fields.bodyText`, `headline.main`, `title.rendered`.
_WRAPPERS = re.compile(
    r"^(?:(?:fields|_source|attributes|properties|data|node|article|document)\.)+(?=.)"
    r"|\.(?:main|rendered|basic|value|text|html|name|\$date|\$oid)$"
)


def plain(name: str) -> str:
    """Without case, accents, spaces or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name.casefold())))


_MEANINGS = {plain(name): (role, rank) for role, names in _NAMES.items() for rank, name in enumerate(names.split())}


@lru_cache(maxsize=4096)
def _meaning(name: str) -> tuple[str | None, int]:
    return _MEANINGS.get(plain(_WRAPPERS.sub("", name)), (None, 0))


def role_of(name: str) -> str | None:
    return _meaning(name)[0] if len(name) <= 100 else None


def named_for(role: str, names: list[str]) -> list[str]:
    """Those of `names` that suggest `role`, best first."""
    return sorted((name for name in names if role_of(name) == role), key=lambda name: (_meaning(name)[1], name != role))


def names_words(name: str) -> bool:
    return role_of(name) in ("text", "summary", "title")
