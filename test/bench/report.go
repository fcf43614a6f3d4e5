package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
)

// publish prints the tables, and writes them, the figures and their plot to a folder.
func publish(dir string, size sizes, results []result) error {
	figures := allFigures(results)
	text, err := json.MarshalIndent(figures, "", "  ")
	if err != nil {
		return err
	}
	tables := markdown(size, results)
	fmt.Print(tables)
	write := func(name, content string) error {
		return os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600)
	}
	return errors.Join(write("bench.json", string(text)+"\n"), write("bench.md", tables), write("bench.svg", plot(figures)))
}

func allFigures(results []result) []figure {
	figures := []figure{}
	for _, r := range results {
		figures = append(figures, r.figures...)
	}
	return figures
}

func readFigures(path string) (figures []figure, _ error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(text, &figures); err != nil {
		return nil, fmt.Errorf("%s is not a bench.json: %w", path, err)
	}
	return figures, nil
}

// redraw prints the plot or the table of a JSON file.
func redraw(path string, draw func([]figure) string) error {
	figures, err := readFigures(path)
	if err == nil {
		_, err = fmt.Print(draw(figures))
	}
	return err
}

func figureTable(figures []figure) string {
	var table strings.Builder
	table.WriteString("| Row | Metric | Sawmill | Beside | Value | Spread | Target | Met |\n|---|---|---|---|---|---|---|---|\n")
	for _, f := range figures {
		beside, spread, met := "", "", "**no**"
		if f.Against != "" {
			beside = fmt.Sprintf("%s (%s)", number(f.Baseline), f.Against)
		}
		if f.Runs > 1 {
			spread = number(f.Min) + " to " + number(f.Max)
		}
		if f.Met {
			met = "yes"
		}
		fmt.Fprintf(&table, "| `%s` | %s | %s %s | %s | %s | %s | %s %s | %s |\n",
			f.Row, f.Metric, number(f.Sawmill), f.Unit, beside, number(f.Value), spread, f.Bound, number(f.Target), met)
	}
	return table.String()
}

func markdown(size sizes, results []result) string {
	var page strings.Builder
	fmt.Fprintf(&page, "\nSize: %s. Runs of each row: %d. Simulated clouds, %s a call. %s.\n\n", size.name, size.runs, cloudLatency, hardware())
	page.WriteString(figureTable(allFigures(results)))
	page.WriteString("\n| Row | Work | Shortened from |\n|---|---|---|\n")
	for _, r := range results {
		work, full := r.row.work(size), r.row.work(allSizes["full"])
		if work == full {
			full = "Not shortened"
		}
		fmt.Fprintf(&page, "| `%s` | %s | %s |\n", r.row.name, work, full)
	}
	page.WriteString("\n| Row | Detail | Median |\n|---|---|---|\n")
	for _, r := range results {
		for _, f := range r.facts {
			fmt.Fprintf(&page, "| `%s` | %s | %s |\n", r.row.name, f.name, number(f.value))
		}
	}
	return page.String()
}

// number keeps three digits, and all of a whole part.
func number(value float64) string {
	if math.Abs(value) >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

func hardware() string {
	text := fmt.Sprintf("%s/%s, %s, %d cores", runtime.GOOS, runtime.GOARCH, runtime.Version(), runtime.NumCPU())
	if model, err := procField("/proc/cpuinfo", "model name"); err == nil {
		text += " of " + model
	}
	if memory, err := procMiB("/proc/meminfo", "MemTotal"); err == nil {
		text += fmt.Sprintf(", %.0f GiB", memory/1024)
	}
	return text
}
