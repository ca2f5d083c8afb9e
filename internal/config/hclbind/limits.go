package hclbind

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// HCL bounds neither its parser's depth nor its evaluator's work. These do, for each setting, and docs/config.md states them.
const (
	maxDepth      = 100    // of brackets, and of the keys in an override
	maxOperations = 200    // arithmetic, comparisons, conditions and ${...}
	maxPieces     = 10_000 // of one string, which HCL cuts at each line's end, $ and %
	// maxWork bounds a setting's length in bytes, to the power of one more than its number of for loops.
	maxWork = 1e7
	// maxDigits bounds the length of a number, and its exponent.
	maxDigits = 1000
	// maxOperandDigits does so in a setting that computes.
	maxOperandDigits = 40
)

var numberPattern = regexp.MustCompile(`^[-+]?[\d.]+(?:[eE][-+]?(\d+))?$`)

// digits returns the larger of a number's length and its exponent, and 0 for any other text.
func digits(text []byte) int {
	match := numberPattern.FindSubmatch(text)
	if match == nil {
		return 0
	}
	exponent, _ := strconv.Atoi(string(match[1])) // It is the largest int if there are too many digits.
	return max(len(text), exponent)
}

// cost is what the tokens of one setting ask of HCL.
type cost struct {
	bytes, operations, loops int
	digits                   int // the most in a number, or in a string that may be taken for one
}

func (c cost) check() error {
	power := float64(1 + c.loops)
	switch computes := c.operations+c.loops > 0; {
	case c.operations > maxOperations:
		return fmt.Errorf("a setting may have at most %d operators", maxOperations)
	case c.loops > 0 && (math.Pow(float64(c.bytes), power) > maxWork || math.Pow(float64(c.operations), power) > 10*maxOperations):
		return errors.New("these for loops may take too much work; write the values out")
	case computes && c.digits > maxOperandDigits:
		return fmt.Errorf("in a setting that computes, a number may have at most %d digits, and no larger exponent", maxOperandDigits)
	}
	return nil
}

// checkLimits returns the first token at which a file or an expression is over a limit.
func checkLimits(tokens hclsyntax.Tokens, isFile bool) (at hcl.Range, err error) {
	var c cost
	depth, settingDepth, pieces := 0, 0, 0
	inSetting := !isFile
	for i, t := range tokens {
		c.bytes += len(t.Bytes)
		switch t.Type {
		case hclsyntax.TokenOBrack, hclsyntax.TokenOBrace, hclsyntax.TokenOParen:
			depth++
		case hclsyntax.TokenTemplateInterp, hclsyntax.TokenTemplateControl:
			depth++
			c.operations++
		case hclsyntax.TokenCBrack, hclsyntax.TokenCBrace, hclsyntax.TokenCParen, hclsyntax.TokenTemplateSeqEnd:
			depth = max(depth-1, 0)
		case hclsyntax.TokenEqual:
			if !inSetting {
				inSetting, settingDepth, c = true, depth, cost{}
			}
		case hclsyntax.TokenNewline, hclsyntax.TokenComment:
			c.bytes -= len(t.Bytes)
			if isFile && depth <= settingDepth && strings.HasSuffix(string(t.Bytes), "\n") {
				inSetting, c = false, cost{}
			}
		case hclsyntax.TokenIdent:
			if string(t.Bytes) == "for" && i+1 < len(tokens) && tokens[i+1].Type != hclsyntax.TokenEqual {
				c.loops++
			}
		case hclsyntax.TokenNumberLit:
			if digits(t.Bytes) > maxDigits {
				return t.Range, fmt.Errorf("a number may have at most %d digits, and no larger exponent", maxDigits)
			}
			c.digits = max(c.digits, digits(t.Bytes))
		case hclsyntax.TokenOQuote, hclsyntax.TokenOHeredoc:
			pieces = 0
		case hclsyntax.TokenQuotedLit, hclsyntax.TokenStringLit:
			if pieces++; pieces > maxPieces {
				return t.Range, fmt.Errorf("a string may have at most %d lines", maxPieces)
			}
			c.digits = max(c.digits, digits(t.Bytes))
		case hclsyntax.TokenMinus:
			if !isSign(tokens, i) {
				c.operations++
			}
		default:
			if isOperator(t.Type) {
				c.operations++
			}
		}
		if depth > maxDepth {
			return t.Range, fmt.Errorf("brackets may be nested at most %d deep", maxDepth)
		}
		if err := c.check(); err != nil {
			return t.Range, err
		}
	}
	return at, nil
}

// isSign reports whether a minus begins a number that is a value by itself, or an item.
func isSign(tokens hclsyntax.Tokens, i int) bool {
	before := i - 1
	for before >= 0 && (tokens[before].Type == hclsyntax.TokenNewline || tokens[before].Type == hclsyntax.TokenComment) {
		before--
	}
	return tokens[i+1].Type == hclsyntax.TokenNumberLit && (before < 0 || strings.ContainsRune("=:,[(", rune(tokens[before].Type)))
}

func isOperator(t hclsyntax.TokenType) bool {
	switch t {
	case hclsyntax.TokenPlus, hclsyntax.TokenStar, hclsyntax.TokenSlash, hclsyntax.TokenPercent, hclsyntax.TokenQuestion, hclsyntax.TokenBang,
		hclsyntax.TokenEqualOp, hclsyntax.TokenNotEqual, hclsyntax.TokenLessThan, hclsyntax.TokenLessThanEq, hclsyntax.TokenGreaterThan,
		hclsyntax.TokenGreaterThanEq, hclsyntax.TokenAnd, hclsyntax.TokenOr, hclsyntax.TokenDot:
		return true
	default:
		return false
	}
}

// parseOverride reads an override's text as an expression, whose ranges are in the source that it returns. The expression
// is nil if the text is none. So it is, with no error, for text over a limit that begins as no list or map does, such as a hash.
func parseOverride(text string) (e hcl.Expression, source []byte, err error) {
	tokens, _ := hclsyntax.LexExpression([]byte(text), "", hcl.InitialPos) // The parser says what is wrong.
	if _, err := checkLimits(tokens, false); err != nil {
		if strings.IndexAny(text, "[{") == 0 {
			return nil, nil, fmt.Errorf("is over a limit: %w", err)
		}
		return nil, nil, nil
	}
	source = shieldLiterals([]byte(text), tokens)
	e, diagnostics := hclsyntax.ParseExpression(source, "", hcl.InitialPos)
	if diagnostics.HasErrors() {
		return nil, nil, nil
	}
	return e, source, nil
}

// nesting returns how deep the lists and maps of an untyped value go.
func nesting(value any) (depth int) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			depth = max(depth, nesting(item))
		}
	case map[string]any:
		for _, member := range v {
			depth = max(depth, nesting(member))
		}
	default:
		return 0
	}
	return 1 + depth
}
