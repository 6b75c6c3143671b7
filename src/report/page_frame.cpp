#include "report/page_frame.hpp"

#include "base/embed.hpp"
#include "base/text.hpp"

namespace cukiln {

EMBED_FILE(page_style, CUKILN_SOURCE_FOLDER "/web/page.css")

std::string fill_page(std::string_view markup, std::string_view script, const Json& data) {
  const std::string page =
      replace_all(replace_all(markup, "{{style}}", page_style()), "{{script}}", script);
  // Last, and with no way to end its script element, so that users' text stays text.
  const std::string text = replace_all(to_text(data), "</", "<\\/");
  return replace_all(page, "{{data}}", replace_all(text, "<!", "\\u003c!"));
}

}  // namespace cukiln
