//===- Parser.cpp - Reads PTX text ----------------------------------------===//

#include "Ptx/Syntax.h"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace shardfit::standin {

std::optional<Type> parseType(std::string_view name) {
  if (name == "pred")
    return Type{Type::Predicate, 1};
  bool packed = name.ends_with("16x2");
  if (packed)
    name.remove_suffix(2);
  if (name == "bf16")
    return Type{Type::BFloat, 16, packed};
  size_t letter = std::string_view("busf").find(name.substr(0, 1));
  if (name.empty() || letter == std::string_view::npos || name == "f8")
    return std::nullopt;
  for (uint8_t bits : {8, 16, 32, 64})
    if (name.substr(1) == std::to_string(bits))
      return Type{static_cast<Type::Kind>(Type::Bits + letter), bits, packed};
  return std::nullopt;
}

std::optional<Space> parseSpace(std::string_view name) {
  constexpr std::pair<std::string_view, Space> spaces[] = {
      {"global", Space::Global},
      {"const", Space::Const},
      {"shared", Space::Shared},
      {"local", Space::Local},
      {"param", Space::Param}};
  for (auto [spelling, space] : spaces)
    if (name == spelling)
      return space;
  return std::nullopt;
}

namespace {

bool isWordCharacter(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) || c == '_' || c == '$' ||
         c == '%' || c == '.';
}

class Parser {
public:
  explicit Parser(std::string_view text) : rest(text) { next(); }

  ModuleSyntax parseModule() {
    ModuleSyntax module;
    expect(".version");
    std::string_view version = next();
    if (version.size() != 3 || version[1] != '.')
      reject("bad version", version);
    module.version = (version[0] - '0') * 10 + (version[2] - '0');
    expect(".target");
    std::string_view target = next();
    if (!target.starts_with("sm_"))
      reject("bad target", target);
    std::from_chars(target.data() + 3, target.data() + target.size(),
                    module.target);
    expect(".address_size");
    expect("64");

    while (!token.empty()) {
      if (take(".visible") || take(".weak") || take(".extern"))
        continue;
      if (token == ".entry" || token == ".func") {
        FunctionSyntax function = parseFunction();
        if (!function.body.empty())
          module.functions.push_back(std::move(function));
      } else {
        module.variables.push_back(parseVariable());
        expect(";");
      }
    }
    return module;
  }

private:
  [[noreturn]] void reject(const char *problem, std::string_view text) const {
    failPtx("PTX line ", line, ": ", problem, " '", text, "'");
  }

  void skipPast(std::string_view end, size_t from) {
    size_t found = rest.find(end, from);
    size_t length = found == rest.npos ? rest.size() : found + end.size();
    line += static_cast<int>(std::ranges::count(rest.substr(0, length), '\n'));
    rest.remove_prefix(length);
  }

  /// Returns the current token and moves on.
  std::string_view next() {
    while (!rest.empty()) {
      if (rest.starts_with("//"))
        skipPast("\n", 2);
      else if (rest.starts_with("/*"))
        skipPast("*/", 2);
      else if (rest[0] == '"')
        skipPast("\"", 1); // Only pragmas have strings.
      else if (std::isspace(static_cast<unsigned char>(rest[0])))
        skipPast(rest.substr(0, 1), 0);
      else
        break;
    }
    size_t length =
        std::ranges::find_if_not(rest, isWordCharacter) - rest.begin();
    std::string_view previous = token;
    token = rest.substr(0, std::max<size_t>(length, 1));
    rest.remove_prefix(token.size());
    return previous;
  }

  bool take(std::string_view expected) {
    if (token != expected)
      return false;
    next();
    return true;
  }

  void expect(std::string_view expected) {
    if (!take(expected))
      failPtx("PTX line ", line, ": expected '", expected, "', not '", token,
              "'");
  }

  bool atNumber() const {
    return token == "-" ||
           (!token.empty() && token[0] >= '0' && token[0] <= '9');
  }

  std::string parseName() {
    if (token.empty() || atNumber() || !isWordCharacter(token[0]))
      reject("expected a name, not", token);
    return std::string(next());
  }

  /// An integer, or the bits of a float written as `0f...` or `0d...`.
  uint64_t parseNumber() {
    bool negative = take("-");
    std::string_view digits = token;
    int base = 10;
    if (digits.size() > 2 && digits[0] == '0' &&
        std::string_view("xXfFdD").find(digits[1]) != digits.npos) {
      base = 16;
      digits.remove_prefix(2);
    }
    if (digits.ends_with('U'))
      digits.remove_suffix(1);
    uint64_t value = 0;
    auto [stop, error] = std::from_chars(
        digits.data(), digits.data() + digits.size(), value, base);
    if (error != std::errc() || stop != digits.data() + digits.size())
      reject("bad number", token);
    next();
    return negative ? -value : value;
  }

  Type parseDottedType() {
    std::optional<Type> type =
        token.starts_with('.') ? parseType(token.substr(1)) : std::nullopt;
    if (!type)
      reject("unknown type", token);
    next();
    return *type;
  }

  void skipAlignment() {
    if (take(".align"))
      parseNumber();
  }

  Variable parseVariable() {
    std::optional<Space> space =
        token.starts_with('.') ? parseSpace(token.substr(1)) : std::nullopt;
    if (!space)
      reject("unknown directive", token);
    next();
    skipAlignment();
    Type type = parseDottedType();
    if (take(".ptr")) {
      take(".global");
      skipAlignment();
    }
    Variable variable{parseName(), *space, type.bytes()};
    while (take("[")) {
      variable.bytes *= parseNumber();
      expect("]");
    }
    if (take("=")) {
      bool isList = take("{");
      do {
        uint64_t value = parseNumber();
        variable.initializer.append(reinterpret_cast<const char *>(&value),
                                    type.bytes());
      } while (isList && take(","));
      if (isList)
        expect("}");
    }
    if (variable.initializer.size() > variable.bytes)
      reject("too many values for", variable.name);
    return variable;
  }

  std::vector<Variable> parseParameters() {
    std::vector<Variable> parameters;
    if (!take("(") || take(")"))
      return parameters;
    do
      parameters.push_back(parseVariable());
    while (take(","));
    expect(")");
    return parameters;
  }

  uint64_t parseThreadCount() {
    uint64_t count = parseNumber();
    while (take(","))
      count *= parseNumber();
    return count;
  }

  /// A declaration has an empty body.
  FunctionSyntax parseFunction() {
    FunctionSyntax function;
    function.isEntry = next() == ".entry";
    function.results = parseParameters();
    function.name = parseName();
    function.parameters = parseParameters();
    while (token != "{") {
      if (take(";"))
        return function;
      if (take(".maxntid"))
        function.maxThreads = parseThreadCount();
      else if (take(".reqntid"))
        function.requiredThreads = parseThreadCount();
      else if (take(".minnctapersm") || take(".maxnreg"))
        parseNumber();
      else if (!take(".noreturn"))
        reject("unknown directive", token);
    }
    int depth = 0;
    do {
      depth += (token == "{") - (token == "}");
      parseStatement(function.body);
    } while (depth > 0);
    return function;
  }

  void parseStatement(std::vector<Statement> &body) {
    int start = line;
    if (take("{")) {
      body.push_back({start, OpenScope()});
    } else if (take("}")) {
      body.push_back({start, CloseScope()});
    } else if (take(".pragma")) {
      expect(";");
    } else if (take(".reg")) {
      parseDottedType();
      do
        body.push_back({start, parseRegisters()});
      while (take(","));
      expect(";");
    } else if (token.starts_with('.')) {
      body.push_back({start, parseVariable()});
      expect(";");
    } else if (rest.starts_with(':') && !rest.starts_with("::")) {
      body.push_back({start, Label{parseName()}});
      expect(":");
    } else {
      body.push_back({start, parseOperation()});
    }
  }

  Registers parseRegisters() {
    Registers registers{parseName()};
    if (take("<")) {
      registers.count = parseNumber();
      expect(">");
    }
    return registers;
  }

  Operation parseOperation() {
    Operation operation;
    if (take("@"))
      operation.guard = parseOperand();
    operation.opcode = parseName();
    // Keeps a qualifier such as `L2::128B` whole, to be refused by name.
    while (take(":")) {
      expect(":");
      operation.opcode += concat("::", next());
    }
    if (take(";"))
      return operation;
    do
      operation.operands.push_back(parseOperand());
    while (take(","));
    expect(";");
    return operation;
  }

  Term parseTerm() {
    if (atNumber())
      return {"", parseNumber()};
    Term term{parseName()};
    if (take("+"))
      term.number = parseNumber();
    return term;
  }

  Operand parseOperand() {
    if (take("!"))
      return {Operand::Negated, {parseTerm()}};
    if (take("[")) {
      Operand address{Operand::Address, {parseTerm()}};
      expect("]");
      return address;
    }
    if (token == "{" || token == "(") {
      std::string_view close = next() == "{" ? "}" : ")";
      Operand list{Operand::List};
      while (!take(close)) {
        if (!list.terms.empty())
          expect(",");
        list.terms.push_back(parseTerm());
      }
      return list;
    }
    Term first = parseTerm();
    if (take("|"))
      return {Operand::Pair, {first, parseTerm()}};
    return {Operand::Plain, {first}};
  }

  std::string_view rest, token;
  int line = 1;
};

} // namespace

ModuleSyntax parsePtx(std::string_view text) {
  return Parser(text).parseModule();
}

} // namespace shardfit::standin
